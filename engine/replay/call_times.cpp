#include "engine/replay/call_times.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>

#include "engine/core/hash.h"
#include "engine/records/tally.h"

namespace jitscope::replay {
namespace {

constexpr size_t most_kept = 128;
constexpr size_t fewest_to_trust = 4;
constexpr int buckets_per_octave = 4;
/// Shares by which a time may be off. The calls that were timed come early and together, so even many of them
/// leave some doubt. A time that was taken from other sizes leaves more, and one from other signatures most.
constexpr double least_error = 0.12;
constexpr double error_of_one_call = 0.35;
constexpr double error_from_other_sizes = 0.35;
constexpr double error_from_other_kinds = 0.6;
constexpr std::array both_sides{Side::eager, Side::graph};

/// The exponent and the first two bits after the point.
int bucket_of(double work) {
  return static_cast<int>((std::bit_cast<uint64_t>(work) - std::bit_cast<uint64_t>(1.0)) >> 50);
}

double harmonic_mean(const std::vector<int64_t>& times_ns) {
  double rate = 0;
  for (const int64_t time_ns : times_ns) rate += 1 / static_cast<double>(time_ns);
  return static_cast<double>(times_ns.size()) / rate;
}

bool is_rough(const Call& call) {
  return call.has(Call::disturbed) || call.has(Call::miss) ||
         (call.side() == Side::graph && call.overhead_ns > 0);
}

}  // namespace

// An eager call's children may be inlined into its graph, so they count as its own.
int64_t CallTimes::comparable_ns(const Call& call) const {
  const bool is_graph = call.side() == Side::graph;
  const int64_t added_ns = is_graph || added_ns_.empty() ? 0 : added_ns_[&call - recording_.calls.data()];
  return call.share_of_each(std::max<int64_t>(1, call.run_ns() + (is_graph ? -call.children_ns : added_ns)));
}

void CallTimes::Sample::add(int64_t duration_ns) {
  if (++seen <= most_kept) return kept_ns.push_back(duration_ns);
  const uint64_t place = ((hash_of(seen) >> 32) * seen) >> 32;
  if (place < most_kept) kept_ns[place] = duration_ns;
}

CallTimes::CallTimes(const Recording& recording, Device device, std::span<const int64_t> added_ns)
    : recording_(recording), device_(device), added_ns_(added_ns), places_(recording.schemas.size()) {
  for (const Call& call : recording.calls) {
    if (call.device == device) add(call);
  }
  for (auto& [id, function] : functions_) fill_gaps(function);
  // The schemas that only other devices saw.
  for (size_t schema = 1; schema < places_.size(); ++schema) {
    const auto function = functions_.find(recording.schemas[schema].function);
    if (places_[schema].kind != nullptr || function == functions_.end()) continue;
    const auto kind = function->second.kinds.find(recording.schemas[schema].schema.pattern->kind);
    if (kind != function->second.kinds.end()) places_[schema] = {&function->second, &kind->second};
  }
}

bool CallTimes::is_comparable(const Call& call) const {
  return call.schema != 0 && !recording_.schemas[call.schema].schema.pattern->is_refusal;
}

double CallTimes::work_in(const Call& call) const {
  const CallSchema& schema = recording_.schemas[call.schema].schema;
  return work_of(*schema.pattern, schema.columns, recording_.values_of(call));
}

void CallTimes::add_time(Cell& cell, const Call& call) const {
  if (call.has(Call::raised) || call.has(Call::unawaited)) return;
  cell.is_of_batches = call.has(Call::batch);
  (is_rough(call) ? cell.rough : cell.clean)[call.side()].add(comparable_ns(call));
  if (call.side() == Side::graph) return;
  cell.run_ns += call.run_ns();
  cell.children_ns += call.children_ns;
}

void CallTimes::add(const Call& call) {
  if (!is_comparable(call)) {
    if (recording_.devices.size() > 1) add_time(functions_[call.function].others[call.size_class], call);
    return;
  }
  Place& place = places_[call.schema];
  Cell* cell = place.cell;
  if (cell == nullptr) {
    const CallSchema& schema = recording_.schemas[call.schema].schema;
    const double work = work_in(call);
    const int bucket = bucket_of(work);
    const bool is_first = place.kind == nullptr;
    if (is_first) place.function = &functions_[call.function];
    if (is_first) place.kind = &place.function->kinds[schema.pattern->kind];
    std::vector<Cell*>& by_bucket = place.kind->by_bucket;
    if (bucket >= std::ssize(by_bucket)) by_bucket.resize(bucket + 1);
    if (by_bucket[bucket] == nullptr) by_bucket[bucket] = &(place.kind->cells[bucket] = {.work = work});
    cell = by_bucket[bucket];
    const auto is_real = [&](uint32_t column) {
      return schema.pattern->symbols[column].kind == Symbol::Kind::real;
    };
    if (is_first && std::ranges::all_of(schema.columns, is_real)) place.cell = cell;
  }
  cell->calls += call.iterations;
  if (call.has(Call::raised) || call.has(Call::unawaited)) return;
  add_time(*cell, call);
  place.function->was_timed[call.side()] = true;
  if (call.has(Call::recursive)) place.function->is_recursive = true;
  if (call.has(Call::sent_to_graph)) place.function->was_sent_to_graph = true;
  if (call.side() == Side::graph && call.children_ns > 0) place.function->calls_from_graphs = true;
}

const CallTimes::Cell& CallTimes::cell_of(const Call& call) const {
  const Place& place = places_[call.schema];
  return place.cell != nullptr ? *place.cell : *place.kind->by_bucket[bucket_of(work_in(call))];
}

double CallTimes::scale_in(const Cell& cell, const Call& call) const {
  const Side own = call.side();
  if (cell.typical_ns[own] == 0) return 1;
  // A slow spell of the machine would have slowed either side, but one stall must not be multiplied.
  const double scale = static_cast<double>(comparable_ns(call)) / cell.typical_ns[own];
  if (cell.is_spread[own]) return scale;
  return is_rough(call) ? 1 : std::clamp(scale, 0.5, 2.0);
}

std::optional<double> CallTimes::error_of(const Call& call) const {
  if (!is_comparable(call)) return std::nullopt;
  const Cell& cell = cell_of(call);
  const Side other = opposite_of(call.side());
  return cell.typical_ns[other] == 0 ? std::nullopt : std::optional(cell.error[other]);
}

double CallTimes::scale_of(const Call& call) const {
  return is_comparable(call) ? scale_in(cell_of(call), call) : 1;
}

BySide<double> CallTimes::usual_self_ns(const Call& call) const {
  const auto without_children = [&](const Cell& cell, BySide<double> times_ns) {
    if (call.children_ns > 0 && cell.run_ns > 0) {
      times_ns.eager *= 1 - static_cast<double>(std::min(cell.children_ns, cell.run_ns - 1)) /
                                static_cast<double>(cell.run_ns);
    }
    return times_ns;
  };
  if (!is_comparable(call)) {
    const auto function = functions_.find(call.function);
    if (function == functions_.end()) return {};
    const auto cell = function->second.others.find(call.size_class);
    return cell == function->second.others.end() ? BySide<double>{}
                                                 : without_children(cell->second, cell->second.measured_ns);
  }
  const Kind* kind = places_[call.schema].kind;
  if (kind == nullptr) return {};
  const double work = work_in(call);
  const int bucket = bucket_of(work);
  const auto above = kind->cells.lower_bound(bucket);
  if (above != kind->cells.end() && above->first == bucket) {
    return without_children(above->second, above->second.typical_ns);
  }
  if (above != kind->cells.end() && above != kind->cells.begin()) {
    const Cell& low = std::prev(above)->second;
    const Cell& high = above->second;
    const auto between = [&](Side side) {
      const bool has_both = low.typical_ns[side] > 0 && high.typical_ns[side] > 0;
      return has_both ? std::lerp(low.typical_ns[side], high.typical_ns[side],
                                  (work - low.work) / (high.work - low.work))
                      : 0;
    };
    return without_children(low, {between(Side::eager), between(Side::graph)});
  }
  // Which device is faster turns on the size, so nothing is said of one far beyond those that were timed.
  const auto& [nearest_bucket, nearest] = above == kind->cells.end() ? *kind->cells.rbegin() : *above;
  if (std::abs(nearest_bucket - bucket) > buckets_per_octave) return {};
  const double growth = work / nearest.work;
  return without_children(nearest, {nearest.typical_ns.eager * growth, nearest.typical_ns.graph * growth});
}

int64_t CallTimes::other_side_ns(const Call& call) const {
  const int64_t recorded_ns = call.run_ns() - call.children_ns;
  if (!is_comparable(call) || call.has(Call::raised) || call.iterations == 0) return recorded_ns;
  const Cell& cell = cell_of(call);
  const Side own = call.side();
  const double other_ns = cell.typical_ns[opposite_of(own)];
  if (other_ns == 0) return recorded_ns;
  // What made this call longer than its like, such as a rare branch, would take no longer on the slower side.
  const double excess = scale_in(cell, call) - 1;
  const double each_ns =
      other_ns + excess * (cell.is_spread[own] ? other_ns : std::min(other_ns, cell.typical_ns[own]));
  const auto estimate_ns = static_cast<int64_t>(std::min(each_ns * call.iterations, 1e15));
  return std::max<int64_t>(1, estimate_ns - (own == Side::graph ? call.children_ns : 0));
}

void CallTimes::measure(Cell& cell) {
  for (const Side side : both_sides) {
    const std::vector<int64_t>& clean = cell.clean[side].kept_ns;
    const std::vector<int64_t>& rough = cell.rough[side].kept_ns;
    // A few trials of the losing side find the caches cold, and say less than many calls beside a compile.
    const bool is_clean =
        !clean.empty() && (rough.size() < fewest_to_trust ||
                           (clean.size() >= fewest_to_trust && median(clean) <= median(rough)));
    std::vector<int64_t> times = clean;
    if (!is_clean) times.insert(times.end(), rough.begin(), rough.end());
    if (times.empty()) continue;
    std::ranges::sort(times);
    const auto quartile = [&](size_t which) {
      return static_cast<double>(times[(times.size() - 1) * which / 4]);
    };
    // Whatever disturbs a call slows it down.
    cell.measured_ns[side] = quartile(is_clean ? 2 : 1);
    // A batch lasts a set time, so slow iterations fill more batches than their number deserves.
    if (cell.is_of_batches) cell.measured_ns[side] = std::min(cell.measured_ns[side], harmonic_mean(times));
    const double spread =
        (is_clean ? quartile(3) - quartile(1) : 2 * (quartile(2) - quartile(1))) / cell.measured_ns[side];
    cell.error[side] = std::min(1.0, least_error + std::max(spread, error_of_one_call - least_error) /
                                                       std::sqrt(static_cast<double>(times.size())));
    cell.is_spread[side] =
        is_clean && times[times.size() * 3 / 4] / 2 > times[times.size() / 4] && times.size() >= 8;
  }
}

/// From the cells on either side of it. 0 if the kind never ran on that side.
double CallTimes::estimate(const Kind& kind, const Cell& cell, Side side) {
  const Cell* below = nullptr;
  const Cell* above = nullptr;
  for (const auto& [bucket, other] : kind.cells) {
    if (other.measured_ns[side] == 0) continue;
    if (other.work < cell.work) below = &other;
    if (other.work > cell.work && above == nullptr) above = &other;
  }
  if (below != nullptr && above != nullptr) {
    return std::lerp(below->measured_ns[side], above->measured_ns[side],
                     (cell.work - below->work) / (above->work - below->work));
  }
  const Cell* nearest = below != nullptr ? below : above;
  if (nearest == nullptr) return 0;
  const Side known = opposite_of(side);
  const bool has_ratio = nearest->measured_ns[known] > 0 && cell.measured_ns[known] > 0;
  return nearest->measured_ns[side] *
         (has_ratio ? cell.measured_ns[known] / nearest->measured_ns[known] : cell.work / nearest->work);
}

void CallTimes::fill_gaps(Function& function) {
  for (auto& [size_class, cell] : function.others) measure(cell);
  // Its eager times hold all the levels below, which its graphs leave to further calls.
  if (function.is_recursive && function.calls_from_graphs) return;
  BySide<double> totals;
  for (auto& [name, kind] : function.kinds) {
    for (auto& [bucket, cell] : kind.cells) measure(cell);
    for (auto& [bucket, cell] : kind.cells) {
      for (const Side side : both_sides) {
        cell.typical_ns[side] =
            cell.measured_ns[side] > 0 ? cell.measured_ns[side] : estimate(kind, cell, side);
        if (cell.measured_ns[side] > 0) continue;
        cell.error[side] = cell.typical_ns[side] > 0 ? error_from_other_sizes : error_from_other_kinds;
      }
      if (cell.typical_ns.graph == 0 || cell.typical_ns.eager == 0) continue;
      for (const Side side : both_sides) {
        totals[side] += cell.typical_ns[side] * static_cast<double>(cell.calls);
      }
    }
  }
  function.has_ratio = totals.graph > 0;
  if (!function.has_ratio) return;
  const double speedup = totals.eager / totals.graph;
  for (auto& [name, kind] : function.kinds) {
    for (auto& [bucket, cell] : kind.cells) {
      if (cell.typical_ns.graph == 0) cell.typical_ns.graph = cell.typical_ns.eager / speedup;
      if (cell.typical_ns.eager == 0) cell.typical_ns.eager = cell.typical_ns.graph * speedup;
    }
  }
}

const CallTimes::Summary& CallTimes::of(FunctionId function) const {
  static const Summary never_called;
  const auto found = functions_.find(function);
  return found == functions_.end() ? never_called : found->second;
}

std::vector<KeptVerdict> CallTimes::verdicts(FunctionId function, double adj_coef) const {
  std::vector<KeptVerdict> verdicts;
  if (!of(function).has_ratio) return verdicts;
  for (const auto& [name, kind] : functions_.at(function).kinds) {
    struct Sum {
      BySide<double> total_ns;
      BySide<bool> is_measured;
      double calls = 0;
    };
    std::map<int, Sum> by_class;
    for (const auto& [bucket, cell] : kind.cells) {
      Sum& sum = by_class[bucket / buckets_per_octave];
      sum.calls += static_cast<double>(cell.calls);
      for (const Side side : both_sides) {
        sum.total_ns[side] += cell.typical_ns[side] * static_cast<double>(cell.calls);
        sum.is_measured[side] = sum.is_measured[side] || cell.measured_ns[side] > 0;
      }
    }
    for (const auto& [size_class, sum] : by_class) {
      const auto mean_ns = [&](Side side) { return static_cast<int64_t>(sum.total_ns[side] / sum.calls); };
      if (mean_ns(Side::graph) == 0 || mean_ns(Side::eager) == 0) continue;
      const Side winner = faster_side(mean_ns(Side::graph), mean_ns(Side::eager), adj_coef);
      KeptVerdict verdict{.kind = name,
                          .device = device_.name(),
                          .size_class = static_cast<uint8_t>(size_class),
                          .side = winner,
                          .adj_coef = adj_coef};
      // An estimate may settle a clear case, but is never stored as if it were a time.
      for (const Side side : both_sides) verdict.median_ns[side] = sum.is_measured[side] ? mean_ns(side) : 0;
      const bool is_clear = mean_ns(opposite_of(winner)) / 2 > mean_ns(winner);
      if (is_clear || (sum.is_measured.graph && sum.is_measured.eager)) {
        verdicts.push_back(std::move(verdict));
      }
    }
  }
  return verdicts;
}

}  // namespace jitscope::replay
