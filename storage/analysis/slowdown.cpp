#include "storage/analysis/slowdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "engine/core/clock.h"
#include "storage/analysis/time_use.h"

namespace jitscope::storage {

std::optional<Slowdown> find_slowdown(const Samples& samples, std::span<const FunctionRow> functions,
                                      const std::optional<Savings>& savings) {
  constexpr double least_share = 0.03;
  constexpr double least_seconds = 0.05;
  /// What a graph is given credit for if its eager side was never timed.
  constexpr double unknown_speedup = 20;
  // Nothing says what such a function would take in plain Python.
  const auto is_uncompared = [&](const FunctionRow& function) {
    return function.stats.device != "cpu" && (!savings || !savings->functions.contains(function.id) ||
                                              savings->functions.at(function.id).uncompared_calls > 0);
  };
  if (std::ranges::any_of(functions, is_uncompared)) return std::nullopt;
  double all_seconds = 0;
  double own_seconds = 0;
  double graph_seconds = 0;
  std::map<std::string, int64_t> by_job;
  for (const StackTime& time : times_by_stack(samples)) {
    all_seconds += time.is_idle ? 0 : to_seconds(time.ns);
    graph_seconds += time.kind == TimeKind::graphs ? to_seconds(time.ns) : 0;
    if (time.kind != TimeKind::jitscope || time.stack == empty_stack) continue;
    own_seconds += to_seconds(time.ns);
    const StackId line = samples.stacks->up_to_user_line(time.stack);
    if (line != empty_stack && samples.stacks->leaf(time.stack).role == StackFrame::Role::jitscope) {
      by_job[fmt::format("{} for {}", samples.stacks->leaf(time.stack).name,
                         samples.stacks->leaf(line).name)] += time.ns;
    }
  }
  // Each function's share of the graphs is by its calls, and their sum by the samples, which count nothing
  // twice.
  double by_calls = 0;
  double saved_by_calls = 0;
  for (const FunctionRow& function : functions) {
    const FunctionStats& stats = function.stats;
    const double seconds = stats.graph_seconds.value_or(0) * static_cast<double>(stats.graph_calls);
    by_calls += seconds;
    saved_by_calls += seconds * std::max(0.0, stats.speedup.value_or(unknown_speedup) - 1);
  }
  const double saved_seconds = by_calls > 0 ? saved_by_calls * std::max(1.0, graph_seconds / by_calls)
                                            : graph_seconds * (unknown_speedup - 1);
  const double lost_seconds = own_seconds - saved_seconds;
  if (!(lost_seconds > std::max(least_seconds, least_share * all_seconds))) return std::nullopt;
  if (savings && savings->whole.saved.ns >= 0) return std::nullopt;

  // Threads and processes that work side by side lose their time side by side too.
  double wall_seconds = 0;
  for (const auto& [thread, times] : times_by_thread(samples)) {
    wall_seconds = std::max(wall_seconds, to_seconds(times.total()));
  }
  const double of_the_wall = std::min(1.0, wall_seconds / all_seconds);
  const int64_t lost_ns =
      savings ? -savings->whole.saved.ns : static_cast<int64_t>(lost_seconds * of_the_wall * 1e9);
  std::string text = fmt::format("jitscope made this run slower, by an estimated {}. Its own work took {}{}",
                                 format_duration(to_seconds(lost_ns)), format_duration(own_seconds),
                                 of_the_wall < 0.95 ? " in all threads and processes" : "");
  if (!by_job.empty()) {
    text += ", the largest part of it " +
            std::ranges::max_element(by_job, {}, &std::pair<const std::string, int64_t>::second)->first;
  }
  text += saved_seconds > 0 ? ", and graphs did not make up for it." : ", and no graph saved anything.";
  return Slowdown{lost_ns, text};
}

}  // namespace jitscope::storage
