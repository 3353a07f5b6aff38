#include "views/analysis/timings.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace jitscope::views {
namespace {

using storage::History;
using storage::Interval;

constexpr size_t most_listed = 300;

/// Sums over equal slices of the time that a filter covers.
class TimeBins {
 public:
  struct Bin {
    double sum = 0;
    int64_t count = 0;
    int64_t last_ns = INT64_MIN;
  };

  TimeBins(const History& history, Interval when, size_t count)
      : begin_ns_(std::max<int64_t>(0, when.begin_ns)),
        width_ns_(std::max<int64_t>(0, std::min(when.end_ns, history.info.duration_ns) - begin_ns_) /
                      static_cast<int64_t>(count) +
                  1),
        bins_(count) {}

  void add(int64_t time_ns, double value) {
    Bin& bin = bins_[std::clamp<int64_t>((time_ns - begin_ns_) / width_ns_, 0, std::ssize(bins_) - 1)];
    bin.sum += value;
    ++bin.count;
    bin.last_ns = std::max(bin.last_ns, time_ns);
  }

  /// `value_of` sees the bins that are not empty, in order.
  template <class ValueOf>
  Curve curve(ValueOf value_of) const {
    Curve points;
    for (const Bin& bin : bins_) {
      if (bin.count > 0) points.push_back({static_cast<double>(bin.last_ns), value_of(bin)});
    }
    return points;
  }

 private:
  int64_t begin_ns_;
  int64_t width_ns_;
  std::vector<Bin> bins_;
};

std::vector<double> crossings_of(const Curve& ratios) {
  std::vector<double> crossings;
  for (size_t next = 1; next < ratios.size(); ++next) {
    const double before = std::log(ratios[next - 1].y);
    const double after = std::log(ratios[next].y);
    if ((before < 0) == (after < 0)) continue;
    crossings.push_back(ratios[next - 1].x *
                        std::pow(ratios[next].x / ratios[next - 1].x, before / (before - after)));
  }
  return crossings;
}

class TimingAnalyst {
 public:
  TimingAnalyst(const History& history, Interval when, Interval listed_ns)
      : history_(history), listed_ns_(listed_ns), gains_(history, when, 800) {}

  void add(const Call& call, const int64_t* values, int64_t thread) {
    if (call.has(Call::unawaited)) return;
    if (call.schema != schema_id_ || call.value_count != value_count_) {
      std::tie(schema_id_, value_count_) = std::tie(call.schema, call.value_count);
      schema_ = history_.schema_of(call);
    }
    const double work = schema_ == nullptr ? 0 : work_of(*schema_->pattern, schema_->columns, values);
    if (!call.has(Call::raised)) add_run(call, work);
    add_gain(call);
    if (listed_ns_.holds(call.each_ns())) list({call, thread, work}, values);
  }

  Timings finish() && {
    Curve ratios;
    for (const auto& [size_class, size] : sizes_) {
      const double work = size.work / static_cast<double>(size.calls);
      const BySide<std::optional<double>> seconds{size.runs.eager.seconds(), size.runs.graph.seconds()};
      for (const Side side : {Side::graph, Side::eager}) {
        if (seconds[side]) timings_.by_size[side].push_back({work, *seconds[side] * 1e9});
      }
      if (seconds.graph > 0 && seconds.eager > 0) ratios.push_back({work, *seconds.graph / *seconds.eager});
    }
    timings_.crossings = crossings_of(ratios);
    timings_.gain = gains_.curve([sum = 0.0](const TimeBins::Bin& bin) mutable { return sum += bin.sum; });
    std::ranges::sort_heap(timings_.listed, is_slower);
    return std::move(timings_);
  }

 private:
  struct SizeSums {
    double work = 0;
    int64_t calls = 0;
    BySide<RunningMedian> runs;
  };

  static bool is_slower(const ListedCall& left, const ListedCall& right) {
    return left.call.share_of_each(left.call.duration_ns) > right.call.share_of_each(right.call.duration_ns);
  }

  void add_run(const Call& call, double work) {
    timings_.runs[call.side()].add(call.each_ns());
    if (work <= 0) return;
    SizeSums& size = sizes_[size_class_of(work)];
    size.work += work;
    ++size.calls;
    size.runs[call.side()].add(call.each_ns());
  }

  void add_gain(const Call& call) {
    auto gain_ns = static_cast<double>(-call.overhead_ns);
    if (call.side() == Side::graph) {
      const auto [known, is_new] = eager_ns_.try_emplace({call.entry, call.size_class});
      if (is_new) known->second = history_.eager_ns(call.entry, call.size_class);
      gain_ns += known->second ? *known->second * call.iterations - static_cast<double>(call.run_ns()) : 0;
      timings_.unknown_calls += known->second ? 0 : call.iterations;
    }
    gains_.add(call.end_ns(), gain_ns);
    ++calls_;
    if (gain_ns_ < 0 && gain_ns_ + gain_ns >= 0) timings_.break_even = {calls_, call.end_ns()};
    gain_ns_ += gain_ns;
    if (gain_ns_ < 0) timings_.break_even.reset();
  }

  void list(ListedCall listed, const int64_t* values) {
    ++timings_.listable;
    std::vector<ListedCall>& heap = timings_.listed;
    if (heap.size() == most_listed) {
      if (!is_slower(listed, heap.front())) return;
      std::ranges::pop_heap(heap, is_slower);
      heap.pop_back();
    }
    for (size_t column = 0; schema_ != nullptr && column < schema_->columns.size(); ++column) {
      const Symbol& symbol = schema_->pattern->symbols.at(schema_->columns[column]);
      listed.inputs += (column == 0 ? "" : ", ") + symbol.name + ": " + symbol.text_of(values[column]);
    }
    heap.push_back(std::move(listed));
    std::ranges::push_heap(heap, is_slower);
  }

  const History& history_;
  Interval listed_ns_;
  Timings timings_;
  TimeBins gains_;
  double gain_ns_ = 0;
  int64_t calls_ = 0;
  std::map<uint8_t, SizeSums> sizes_;
  std::map<std::pair<EntryId, uint8_t>, std::optional<double>> eager_ns_;
  /// The last call's.
  SchemaId schema_id_ = 0;
  uint8_t value_count_ = 0;
  const CallSchema* schema_ = nullptr;
};

}  // namespace

Timings analyse_timings(const History& history, const CallFilter& filter, Interval listed_ns,
                        const std::stop_token& stop) {
  TimingAnalyst analyst(history, filter.when, listed_ns);
  for_each_call(history, filter, stop, [&](const Call& call, const int64_t* values, int64_t thread) {
    analyst.add(call, values, thread);
  });
  return std::move(analyst).finish();
}

std::vector<DeviceTimings> timings_on_other_devices(const History& history, const CallFilter& filter,
                                                    const std::stop_token& stop) {
  std::vector<DeviceTimings> others;
  const storage::FunctionHistory* function = history.function(filter.functions.at(0));
  if (function == nullptr) return others;
  const auto entry_that = [&](const auto& fits) -> const storage::EntryLife* {
    const auto found = std::ranges::find_if(function->entries,
                                            [&](size_t position) { return fits(history.entries[position]); });
    return found == function->entries.end() ? nullptr : &history.entries[*found];
  };
  const storage::EntryLife* chosen =
      entry_that([&](const storage::EntryLife& entry) { return entry.reach == filter.reach; });
  for (const Device device : function->devices()) {
    if (device == filter.device) continue;
    CallFilter there{filter.functions, filter.when, std::nullopt, device};
    if (chosen != nullptr) {
      const storage::EntryLife* twin = entry_that([&](const storage::EntryLife& entry) {
        return entry.device == device && entry.signature_on_any_device == chosen->signature_on_any_device;
      });
      if (twin == nullptr) continue;
      there.reach = twin->reach;
    }
    others.push_back({device, analyse_timings(history, there, {0, 0}, stop)});
  }
  return others;
}

Curve course_of(const History& history, const CallFilter& filter, const std::stop_token& stop) {
  TimeBins bins(history, filter.when, 60);
  for_each_call(history, filter, stop, [&](const Call& call, const int64_t* /*values*/, int64_t /*thread*/) {
    if (call.iterations > 0) {
      bins.add(call.end_ns(), static_cast<double>(call.share_of_each(call.duration_ns)));
    }
  });
  return bins.curve([](const TimeBins::Bin& bin) { return bin.sum / static_cast<double>(bin.count); });
}

}  // namespace jitscope::views
