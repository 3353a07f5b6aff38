#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "engine/records/status.h"

namespace jitscope {

/// What `jitscope.stats` and a report say of a function. An empty time was never measured.
struct FunctionStats {
  std::string name;
  std::string module;
  std::string file;
  int64_t line = 0;
  /// The last line of a loop, whose calls are its iterations. 0 for a function.
  int64_t loop_end = 0;
  Verdict verdict = Verdict::unknown;
  std::string reason;

  /// Some calls went unrecorded, so its counts and totals are too low.
  bool is_partial = false;
  int64_t calls = 0;
  int64_t graph_calls = 0;
  int64_t eager_calls = 0;
  int64_t hits = 0;
  int64_t misses = 0;
  int64_t compiles = 0;
  int64_t evictions = 0;
  int64_t entries = 0;
  /// The code and constants that its entries hold now, and the most that they ever did.
  int64_t bytes = 0;
  int64_t peak_bytes = 0;
  /// Places in the source that calls have reached, however often.
  int64_t graph_breaks = 0;
  int64_t callbacks = 0;

  /// Medians of one call on `device`, without capturing or compiling. With a `speedup`, they are of its
  /// calls.
  std::optional<double> graph_seconds;
  std::optional<double> eager_seconds;
  /// Eager over graph time within each entry, weighted by calls, so that sizes are never mixed.
  std::optional<double> speedup;
  bool eager_contains_compiled = false;
  double compile_seconds = 0;
  /// All that its callers waited.
  double total_seconds = 0;
  /// The same without the recorded calls that it made; these add up across functions.
  double self_seconds = 0;
  /// Of its latest call.
  std::string device = "cpu";
  /// Totals on devices other than the CPU, as in DeviceCounts. Only a recording measures the times.
  std::optional<double> transfer_seconds;
  std::optional<double> launch_seconds;
  std::optional<double> kernel_seconds;
  int64_t transfers = 0;
  int64_t launches = 0;
  int64_t replays = 0;
  int64_t host_fallbacks = 0;

  [[nodiscard]] bool is_loop() const { return loop_end > 0; }
  /// Of a line in its code.
  [[nodiscard]] bool covers(int64_t some_line) const {
    return !is_loop() || (some_line >= line && some_line <= loop_end);
  }
};

/// "graph", or "graph on cuda".
inline std::string verdict_text(const FunctionStats& stats) {
  return std::string(name_of(stats.verdict)) + (stats.device == "cpu" ? "" : " on " + stats.device);
}

/// Calls `visit(name, field)` on each field: the one list behind the dict, the JSON and the SQL table.
template <class Stats, class Visit>
void for_each_field(Stats& stats, const Visit& visit) {
  visit("name", stats.name);
  visit("module", stats.module);
  visit("file", stats.file);
  visit("line", stats.line);
  std::string verdict(name_of(stats.verdict));
  visit("verdict", verdict);
  if constexpr (!std::is_const_v<Stats>) stats.verdict = verdict_named(verdict);
  visit("reason", stats.reason);
  visit("calls", stats.calls);
  visit("graph_calls", stats.graph_calls);
  visit("eager_calls", stats.eager_calls);
  visit("hits", stats.hits);
  visit("misses", stats.misses);
  visit("compiles", stats.compiles);
  visit("evictions", stats.evictions);
  visit("entries", stats.entries);
  visit("bytes", stats.bytes);
  visit("peak_bytes", stats.peak_bytes);
  visit("graph_breaks", stats.graph_breaks);
  visit("callbacks", stats.callbacks);
  visit("graph_seconds", stats.graph_seconds);
  visit("eager_seconds", stats.eager_seconds);
  visit("speedup", stats.speedup);
  visit("eager_contains_compiled", stats.eager_contains_compiled);
  visit("compile_seconds", stats.compile_seconds);
  visit("total_seconds", stats.total_seconds);
  visit("self_seconds", stats.self_seconds);
  visit("device", stats.device);
  visit("transfer_seconds", stats.transfer_seconds);
  visit("launch_seconds", stats.launch_seconds);
  visit("kernel_seconds", stats.kernel_seconds);
  visit("transfers", stats.transfers);
  visit("launches", stats.launches);
  visit("replays", stats.replays);
  visit("host_fallbacks", stats.host_fallbacks);
  visit("loop_end", stats.loop_end);
  visit("partial", stats.is_partial);
}

}  // namespace jitscope
