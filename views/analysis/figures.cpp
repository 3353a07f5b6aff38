#include "views/analysis/figures.h"

#include <algorithm>

#include "engine/core/clock.h"

namespace jitscope::views {
namespace {

using storage::Build;
using storage::History;
using storage::Interval;

struct CallSums {
  FunctionStats stats;
  std::map<Device, BySide<storage::WeightedMedian>> medians;
  Device latest_device;
  int64_t last_end_ns = INT64_MIN;
  /// Of the calls whose kind was timed on both sides.
  std::map<Device, BySide<double>> compared_ns;
  std::map<Device, double> compared_calls;
};

void add_calls(const History& history, const storage::CallTotals& totals, Figures& figures, CallSums& sums) {
  FunctionStats& stats = sums.stats;
  stats.graph_calls += totals.calls.graph;
  stats.eager_calls += totals.calls.eager;
  stats.hits += totals.hits;
  stats.misses += totals.misses;
  stats.self_seconds += to_seconds(totals.self_ns);
  stats.total_seconds += to_seconds(totals.total_ns);
  for (const Side side : {Side::graph, Side::eager}) {
    sums.medians[totals.device][side].add(totals.median_ns[side], totals.calls[side]);
    figures.devices[totals.device].calls += totals.calls[side];
  }
  if (totals.last_end_ns > sums.last_end_ns) {
    std::tie(sums.latest_device, sums.last_end_ns) = std::tie(totals.device, totals.last_end_ns);
  }
  figures.waited_ns += totals.overhead_ns;
  figures.saved_ns -= static_cast<double>(totals.overhead_ns);
  if (totals.calls.graph == 0) return;
  const std::optional<double> eager_ns = history.eager_ns(totals.entry, totals.size_class);
  if (!eager_ns || totals.median_ns.graph == 0) {
    figures.unknown_calls += totals.calls.graph;
    return;
  }
  figures.saved_ns += *eager_ns * totals.calls.graph - static_cast<double>(totals.run_ns.graph);
  sums.compared_calls[totals.device] += totals.calls.graph;
  sums.compared_ns[totals.device].eager += *eager_ns * totals.calls.graph;
  sums.compared_ns[totals.device].graph += double{totals.median_ns.graph} * totals.calls.graph;
}

void add_cache(const History& history, const storage::FunctionHistory& function, Interval when,
               FunctionStats& stats) {
  const int64_t moment_ns = std::min(when.end_ns, storage::never_ns - 1);
  for (const size_t position : function.entries) {
    const storage::EntryLife& entry = history.entries[position];
    if (entry.eviction && when.holds(entry.gone_ns)) ++stats.evictions;
    if (entry.compiled_ns != storage::never_ns && when.holds(entry.compiled_ns) && entry.error.empty() &&
        !entry.is_inherited) {
      ++stats.compiles;
    }
    for (const Build& build : entry.builds) {
      if (when.holds(build.time_ns)) stats.compile_seconds += to_seconds(build.duration_ns);
    }
    if (!entry.is_held_at(moment_ns)) continue;
    ++stats.entries;
    stats.bytes += entry.size_at(moment_ns, &Build::bytes);
  }
}

FunctionStats stats_from(const History& history, const storage::FunctionHistory& function, Interval when,
                         const CallSums& sums, const Figures& figures) {
  FunctionStats stats = sums.stats;
  const FunctionStats& whole = function.stats;
  std::tie(stats.name, stats.module, stats.file, stats.line) =
      std::tie(whole.name, whole.module, whole.file, whole.line);
  stats.eager_contains_compiled = whole.eager_contains_compiled;
  stats.calls = stats.graph_calls + stats.eager_calls;
  stats.device = sums.latest_device.name();
  if (const auto latest = figures.devices.find(sums.latest_device); latest != figures.devices.end()) {
    const auto& [eager_ns, graph_ns] = latest->second.median_ns;
    if (graph_ns) stats.graph_seconds = *graph_ns / 1e9;
    if (eager_ns) stats.eager_seconds = *eager_ns / 1e9;
  }
  if (const auto compared = sums.compared_ns.find(sums.latest_device); compared != sums.compared_ns.end()) {
    const double calls = sums.compared_calls.at(sums.latest_device);
    stats.graph_seconds = compared->second.graph / calls / 1e9;
    stats.eager_seconds = compared->second.eager / calls / 1e9;
    stats.speedup = compared->second.eager / compared->second.graph;
  }
  for (const auto& [time_ns, status] : function.statuses) {
    if (time_ns <= when.end_ns) {
      std::tie(stats.verdict, stats.reason) = std::tie(status.verdict, status.reason);
    }
  }
  add_cache(history, function, when, stats);
  return stats;
}

}  // namespace

std::optional<double> Figures::hit_rate() const {
  const int64_t lookups = stats.hits + stats.misses;
  return lookups == 0 ? std::nullopt
                      : std::optional(static_cast<double>(stats.hits) / static_cast<double>(lookups));
}

std::vector<Figures> figures_in(const History& history, Interval when) {
  std::vector<Figures> figures(history.functions.size());
  std::vector<CallSums> sums(figures.size());
  history.calls.for_each_total(when, [&](const storage::CallTotals& totals) {
    const auto found = history.function_positions.find(totals.function);
    if (found != history.function_positions.end()) {
      add_calls(history, totals, figures[found->second], sums[found->second]);
    }
  });
  for (size_t position = 0; position < figures.size(); ++position) {
    const storage::FunctionHistory& function = history.functions[position];
    Figures& own = figures[position];
    own.id = function.id;
    for (auto& [device, medians] : sums[position].medians) {
      own.devices[device].median_ns = {medians.eager.take(), medians.graph.take()};
    }
    for (const storage::DeviceUse& use : function.uses) {
      if (when == Interval{}) own.devices[use.device].median_ns[use.side] = use.median_ns;
    }
    own.stats =
        when == Interval{} ? function.stats : stats_from(history, function, when, sums[position], own);
    if (history.is_partial) own.unknown_calls = own.stats.graph_calls;
  }
  return figures;
}

Figures sum_of(const std::vector<Figures>& figures, FunctionId function) {
  Figures sum;
  for (const Figures& each : figures) {
    if (function != 0 && each.id == function) return each;
    if (function != 0) continue;
    for (const auto count : {&FunctionStats::calls, &FunctionStats::graph_calls, &FunctionStats::eager_calls,
                             &FunctionStats::hits, &FunctionStats::misses, &FunctionStats::compiles,
                             &FunctionStats::evictions, &FunctionStats::entries, &FunctionStats::bytes}) {
      sum.stats.*count += each.stats.*count;
    }
    sum.stats.compile_seconds += each.stats.compile_seconds;
    sum.stats.self_seconds += each.stats.self_seconds;
    sum.saved_ns += each.saved_ns;
    sum.unknown_calls += each.unknown_calls;
    sum.waited_ns += each.waited_ns;
  }
  return sum;
}

}  // namespace jitscope::views
