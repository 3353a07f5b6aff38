#include <fmt/format.h>

#include <map>

#include "app/cli/report.h"
#include "app/cli/text_table.h"
#include "engine/core/clock.h"
#include "engine/replay/what_if.h"
#include "storage/analysis/review.h"
#include "storage/read/function_labels.h"

namespace jitscope::cli {
namespace {

std::string before_and_after(const std::string& before, const std::string& after) {
  return before == after ? after : before + " → " + after;
}

Row row_of(const std::string& label, const FunctionStats& recorded,
           const replay::Outcome::Function& function) {
  const FunctionStats& predicted = function.stats;
  Row row{label};
  for (const auto count : {&FunctionStats::calls, &FunctionStats::graph_calls, &FunctionStats::hits,
                           &FunctionStats::misses, &FunctionStats::compiles, &FunctionStats::evictions}) {
    row.push_back(before_and_after(std::to_string(recorded.*count), std::to_string(predicted.*count)));
  }
  row.push_back(before_and_after(format_bytes(recorded.peak_bytes), format_bytes(predicted.peak_bytes)));
  const bool is_estimate = function.estimated_calls + function.estimated_entries > 0;
  row.push_back(before_and_after(format_duration(recorded.total_seconds),
                                 (is_estimate ? "~" : "") + format_duration(predicted.total_seconds)));
  row.push_back(before_and_after(verdict_text(recorded), verdict_text(predicted)));
  return row;
}

std::string summary_of(const replay::Outcome& outcome, const replay::Recording& recording,
                       double recorded_seconds) {
  if (!outcome.is_reproduction) {
    return fmt::format(
        "Predicted, not measured: {} in these functions, against {} recorded; at most {} held.\n"
        "The whole run would {}.\n"
        "A cell reads recorded → predicted, and ~ marks an estimate.\n",
        format_duration(to_seconds(outcome.self_ns)), format_duration(recorded_seconds),
        format_bytes(outcome.peak_bytes), storage::describe_gain(replay::gain_of(outcome, recording)));
  }
  if (outcome.differences == 0) {
    return fmt::format("With the recorded settings, all {} decisions came out as they did in the program.\n",
                       outcome.decisions);
  }
  return fmt::format(
      "With the recorded settings, {} of {} decisions came out otherwise than in the program.\n",
      outcome.differences, outcome.decisions);
}

}  // namespace

std::string replay_as_text(storage::SessionReader& session, const replay::Recording& recording,
                           const replay::Outcome& outcome) {
  const storage::FunctionLabels labels(session.functions());
  std::map<FunctionId, FunctionStats> recorded = recording.functions;
  double recorded_seconds = 0;
  for (const auto& [id, stats] : recorded) recorded_seconds += stats.self_seconds;
  std::vector<Row> rows{{"function", "calls", "as graph", "hits", "misses", "compiles", "evictions", "memory",
                         "total", "verdict"}};
  std::vector<std::string> estimates;
  std::vector<std::string> unknowns = outcome.unknowns;
  for (const replay::Outcome::Function& function : outcome.functions) {
    const std::string name = labels.of(function.stats);
    rows.push_back(row_of(name, recorded[function.id], function));
    if (function.estimated_calls > 0) {
      estimates.push_back(
          fmt::format("{}: the times of {} calls that ran on the other side or another device", name,
                      function.estimated_calls));
    }
    if (function.estimated_entries > 0) {
      estimates.push_back(
          fmt::format("{}: {} entries that were never built", name, function.estimated_entries));
    }
    for (const std::string& unknown : function.unknowns) {
      unknowns.push_back(fmt::format("{}: {}", name, unknown));
    }
  }
  if (recording.folded_calls > 0) {
    unknowns.emplace_back("the recorded compiles, evictions and memory are those of the whole run");
  }
  return fmt::format("Replay of {}\n\n{}\n{}{}{}", session.info().program, aligned(rows),
                     summary_of(outcome, recording, recorded_seconds), section("Estimated", estimates),
                     section("What the recording cannot tell", unknowns));
}

}  // namespace jitscope::cli
