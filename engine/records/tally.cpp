#include "engine/records/tally.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/core/clock.h"
#include "engine/core/overloaded.h"

namespace jitscope {
namespace {

constexpr size_t most_kept = 1024;

}  // namespace

int64_t median(std::vector<int64_t> durations_ns) {
  const auto upper = durations_ns.begin() + std::ssize(durations_ns) / 2;
  std::ranges::nth_element(durations_ns, upper);
  return durations_ns.size() % 2 == 1 ? *upper
                                      : std::midpoint(*std::max_element(durations_ns.begin(), upper), *upper);
}

void RunningMedian::keep(Item item) {
  kept_.push_back(item);
  if (kept_.size() < most_kept) return;
  highest_ticket_ /= 2;
  std::erase_if(kept_, [&](const Item& kept) { return kept.ticket > highest_ticket_; });
}

std::optional<double> RunningMedian::seconds() const {
  if (kept_.empty()) return std::nullopt;
  std::vector<int64_t> durations_ns(kept_.size());
  std::ranges::transform(kept_, durations_ns.begin(), &Item::duration_ns);
  return to_seconds(median(std::move(durations_ns)));
}

void Tally::Comparison::add(const EntryTally& entry) {
  const std::optional<double> graph = entry.times.graph.seconds();
  const std::optional<double> eager = entry.times.eager.seconds();
  if (!graph || !eager) return;
  graph_seconds += *graph * static_cast<double>(entry.calls);
  eager_seconds += *eager * static_cast<double>(entry.calls);
  calls += static_cast<double>(entry.calls);
}

void Tally::add(const Call& call) {
  stats_.calls += call.iterations;
  (call.side() == Side::graph ? stats_.graph_calls : stats_.eager_calls) += call.iterations;
  if (call.has(Call::hit)) stats_.hits += call.iterations;
  if (call.has(Call::miss)) ++stats_.misses;
  if (call.has(Call::contains_compiled)) stats_.eager_contains_compiled = true;
  if (!call.has(Call::recursive)) total_ns_ += call.duration_ns;
  self_ns_ += call.duration_ns - call.children_ns;
  if (call.device != device_) times_ = &by_device_[device_ = call.device];
  if (call.has(Call::raised) || call.has(Call::unawaited)) return;

  const Side side = call.side();
  (*times_)[side].add(call.each_ns());
  if (call.entry == 0) return;
  const std::pair key(call.entry, call.size_class);
  Entries::value_type*& recent = recent_[(call.entry * 11 + call.size_class) % recent_.size()];
  if (recent == nullptr || recent->first != key) recent = &*entries_.try_emplace(key).first;
  EntryTally& entry = recent->second;
  entry.times[side].add(call.each_ns());
  entry.device = call.device;
  entry.calls += call.iterations;
}

/// All of them, not only the latest: a call on another thread may end after its entry has gone. In the
/// session's writer, calls may also come before their entry does.
void Tally::fold_evicted() {
  recent_ = {};
  std::erase_if(entries_, [&](const Entries::value_type& entry) {
    const EntryId id = entry.first.first;
    if (id > newest_ || held_.contains(id)) return false;
    evicted_[entry.second.device].add(entry.second);
    return true;
  });
}

void Tally::add(const Event::What& event) {
  std::visit(Overloaded{
                 [&](const FunctionInfo& info) {
                   stats_.name = info.name;
                   stats_.module = info.module;
                   stats_.file = info.file;
                   stats_.line = info.line;
                   stats_.loop_end = info.loop_end;
                 },
                 [&](const EntryAdded& added) {
                   ++stats_.entries;
                   held_.insert(added.entry);
                   newest_ = std::max(newest_, added.entry);
                   stats_.bytes += added.bytes;
                   if (!added.inherited) compile_ns_ += added.capture_ns;
                 },
                 [&](const EntryCompiled& compiled) {
                   stats_.bytes += compiled.code_bytes;
                   if (compiled.inherited) return;
                   if (compiled.error.empty()) ++stats_.compiles;
                   compile_ns_ += compiled.compile_ns;
                 },
                 [&](const EntryGrew& grew) {
                   compile_ns_ += grew.compile_ns;
                   stats_.bytes += grew.bytes;
                 },
                 [&](const SideExitTaken& taken) {
                   if (side_exits_.insert(taken.exit).second) {
                     ++(taken.exit.is_callback ? stats_.callbacks : stats_.graph_breaks);
                   }
                 },
                 [&](const Evicted& evicted) {
                   --stats_.entries;
                   ++stats_.evictions;
                   stats_.bytes -= evicted.bytes;
                   held_.erase(evicted.entry);
                   newest_ = std::max(newest_, evicted.entry);
                   fold_evicted();
                 },
                 [&](const CallsInlined& inlined) {
                   stats_.calls += inlined.count;
                   stats_.graph_calls += inlined.count;
                 },
                 [&](const DeviceWorked& worked) { on_devices_ += worked.counts; },
                 [&](const FunctionStatus& status) {
                   stats_.verdict = status.verdict;
                   stats_.reason = status.text();
                   stats_.is_partial = stats_.is_partial || status.is_partial;
                 },
                 [](const auto&) {},
             },
             event);
  // Evictions are reported before the growth that caused them, so this never overshoots a limit.
  stats_.peak_bytes = std::max(stats_.peak_bytes, stats_.bytes);
}

std::optional<double> Tally::median_seconds(Device device, Side side) const {
  const auto found = by_device_.find(device);
  return found == by_device_.end() ? std::nullopt : found->second[side].seconds();
}

FunctionStats Tally::stats() const {
  FunctionStats stats = stats_;
  stats.graph_seconds = times_->graph.seconds();
  stats.eager_seconds = times_->eager.seconds();
  stats.compile_seconds = to_seconds(compile_ns_);
  stats.total_seconds = to_seconds(total_ns_);
  stats.self_seconds = to_seconds(self_ns_);
  stats.device = device_.name();
  if (on_devices_.transfer_ns + on_devices_.launch_ns > 0) {
    stats.transfer_seconds = to_seconds(on_devices_.transfer_ns);
    stats.launch_seconds = to_seconds(on_devices_.launch_ns);
    stats.kernel_seconds = to_seconds(on_devices_.kernel_ns);
  }
  stats.transfers = on_devices_.transfers;
  stats.launches = on_devices_.launches;
  stats.replays = on_devices_.replays;
  stats.host_fallbacks = on_devices_.host_fallbacks;
  Comparison comparison = evicted_.contains(device_) ? evicted_.at(device_) : Comparison{};
  for (const auto& [id, entry] : entries_) {
    if (entry.device == device_) comparison.add(entry);
  }
  if (comparison.graph_seconds > 0) {
    stats.graph_seconds = comparison.graph_seconds / comparison.calls;
    stats.eager_seconds = comparison.eager_seconds / comparison.calls;
    stats.speedup = comparison.eager_seconds / comparison.graph_seconds;
  }
  return stats;
}

}  // namespace jitscope
