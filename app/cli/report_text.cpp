#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <vector>

#include "app/cli/device_report.h"
#include "app/cli/op_report.h"
#include "app/cli/process_report.h"
#include "app/cli/report.h"
#include "app/cli/text_table.h"
#include "app/cli/time_report.h"
#include "engine/core/clock.h"
#include "storage/analysis/review.h"
#include "storage/read/function_labels.h"

namespace jitscope::cli {
namespace {

std::string measured(const std::optional<double>& seconds) {
  return seconds ? format_duration(*seconds) : "-";
}

Row row_of(const FunctionStats& stats) {
  return {stats.name,
          std::to_string(stats.calls) + (stats.is_partial ? "+" : ""),
          format_duration(stats.total_seconds),
          format_duration(stats.self_seconds),
          measured(stats.graph_seconds),
          measured(stats.eager_seconds) + (stats.eager_seconds && stats.eager_contains_compiled ? "*" : ""),
          stats.speedup ? fmt::format("{:.2f}×", *stats.speedup) : "-",
          std::to_string(stats.misses),
          std::to_string(stats.compiles),
          std::to_string(stats.evictions),
          verdict_text(stats)};
}

std::string heading(const storage::SessionInfo& info) {
  std::string text =
      fmt::format("{}: {}, {}", info.program, format_duration(to_seconds(info.duration_ns)), info.state());
  if (!info.outcome.empty()) text += "; " + info.outcome;
  if (info.is_out_of_sight) {
    text += ": it has gone silent, and only the host that recorded it can tell whether it has ended";
  } else if (!info.complete && !info.live) {
    text += fmt::format(": {} was killed or crashed, and its last moments are missing",
                        info.processes.size() > 1 ? "a process" : "the program");
  }
  if (info.dropped > 0) {
    text += fmt::format("\n{} events were dropped, so counts and totals may be too low", info.dropped);
  }
  if (info.folded_calls > 0) {
    text += fmt::format(
        "\n{} calls before {} were folded to cap the size; the table counts them, and the findings may not",
        info.folded_calls, format_duration(to_seconds(info.folded_ns)));
  }
  return text + "\n\n";
}

std::string why_it_is_empty(const storage::SessionInfo& info, bool has_samples) {
  if (info.is_free_threaded()) {
    return "Python was free-threaded, so no function or loop was compiled, and calls were not timed.\n";
  }
  if (!info.complete && !info.live && has_samples) {
    return "No call of a function that works on arrays had returned.\n";
  }
  if (!info.complete && !info.live) {
    return "It holds no calls. If this is a copy, they may be in the -wal file beside the original;\n"
           "run `jitscope report` on that, and copy it again.\n";
  }
  return "No function that works on arrays was called, so nothing was compiled.\n";
}

/// A model's miss may differ in dozens of sizes.
std::string first_differences(const std::string& reason) {
  constexpr int most_shown = 3;
  size_t end = 0;
  for (int shown = 0; shown < most_shown && end != std::string::npos; ++shown) {
    end = reason.find("; ", end + 1);
  }
  return end == std::string::npos ? reason : reason.substr(0, end) + "; and more";
}

std::string notes_on(storage::SessionReader& session, const storage::FunctionRow& function) {
  const FunctionStats& stats = function.stats;
  std::string text;
  if (!stats.reason.empty()) text += fmt::format("  {}: {}\n", stats.name, stats.reason);
  constexpr size_t most_side_exits = 4;
  const std::vector<storage::SideExitRow> side_exits = session.side_exits(function.id);
  for (const storage::SideExitRow& side_exit : side_exits | std::views::take(most_side_exits)) {
    text += fmt::format("  {}: {} at {}:{}, {} times, {}: {}; {}\n", stats.name, side_exit.kind(),
                        std::filesystem::path(side_exit.file).filename().string(), side_exit.line,
                        side_exit.count, format_duration(to_seconds(side_exit.total_ns)), side_exit.reason,
                        side_exit.remedy);
  }
  if (side_exits.size() > most_side_exits) {
    text += fmt::format("  {}: --json lists {} more callbacks and graph breaks\n", stats.name,
                        side_exits.size() - most_side_exits);
  }
  for (const std::string& reason : session.miss_reasons(function.id, 1)) {
    text += fmt::format("  {}: last miss: {}\n", stats.name, first_differences(reason));
  }
  return text;
}

std::string entries_of(storage::SessionReader& session, const storage::FunctionRow& function) {
  constexpr int64_t most_listed = 1000;
  std::vector<Row> rows{{"entry", "hits", "nodes", "memory", "state", "signature"}};
  for (const storage::EntryRow& entry : session.entries(function.id, most_listed)) {
    const char* held = entry.is_pinned ? "pinned" : "held";
    const storage::ProcessInfo* process = session.info().find_process(entry.process);
    const bool names_process = session.info().processes.size() > 1 && process != nullptr;
    rows.push_back(
        {names_process ? fmt::format("{} in {}", entry.number, process->pid) : std::to_string(entry.number),
         std::to_string(entry.hits), std::to_string(entry.nodes), format_bytes(entry.bytes),
         entry.evicted_by ? "evicted by " + *entry.evicted_by : held,
         entry.device == "cpu" ? entry.signature : entry.signature + " on " + entry.device});
  }
  return rows.size() == 1 ? "" : fmt::format("\nEntries of {}\n{}", function.stats.name, aligned(rows));
}

std::string saving_in(const storage::Savings::Part& whole) {
  const std::string range = storage::with_range(whole.saved);
  if (whole.uncompared_calls > 0) {
    return fmt::format(
        "Estimated saving against plain Python: {}, without {} calls whose like never ran in CPython. "
        "`jitscope verify` measures it.\n",
        range, whole.uncompared_calls);
  }
  return fmt::format("Estimated saving against plain Python: {}{}. `jitscope verify` measures it.\n", range,
                     whole.saved.may_be_zero() ? ", which cannot be told from none" : "");
}

std::string findings_in(const std::vector<storage::Finding>& findings) {
  constexpr size_t most_listed = 10;
  std::vector<std::string> lines;
  for (size_t rank = 1; rank <= std::min(findings.size(), most_listed); ++rank) {
    const storage::Finding& finding = findings[rank - 1];
    lines.push_back(fmt::format("{}. {}{} in {} ({}:{}): {}.", rank, finding.is_at_most ? "Up to " : "",
                                format_duration(to_seconds(finding.lost_ns)), finding.function_name,
                                std::filesystem::path(finding.file).filename().string(), finding.line,
                                finding.text));
    if (!finding.remedy.empty()) lines.push_back(fmt::format("   Remedy: {}.", finding.remedy));
  }
  if (findings.size() > most_listed) {
    lines.push_back(fmt::format("--json lists {} more.", findings.size() - most_listed));
  }
  if (findings.empty()) lines.emplace_back("None: no loss was seen that is worth a change.");
  return section("Findings, by time lost", lines);
}

}  // namespace

std::string report_as_text(storage::SessionReader& session, bool with_entries) {
  std::vector<storage::FunctionRow> functions = session.functions();
  const storage::FunctionLabels labels(functions);
  for (storage::FunctionRow& function : functions) function.stats.name = labels.of(function.stats);
  const storage::Samples samples = storage::SampleReader().read(session);
  const storage::Review review = storage::review_session(session, samples);
  std::string text = heading(session.info()) + time_as_text(session, samples, review);
  if (functions.empty()) {
    return text + why_it_is_empty(session.info(), !samples.empty()) + processes_as_text(session.info()) +
           device_uses_as_text(session) + ops_as_text(session) +
           (samples.empty() ? "" : findings_in(review.findings));
  }

  std::vector<Row> rows{{"function", "calls", "total", "self", "graph", "eager", "speed-up", "misses",
                         "compiles", "evictions", "verdict"}};
  std::string notes;
  double seconds = 0;
  // The functions come by their own time, and notes on dozens would bury those that matter.
  constexpr size_t most_with_notes = 10;
  bool has_footnote = false;
  bool has_several_entries = false;
  for (const storage::FunctionRow& function : functions) {
    rows.push_back(row_of(function.stats));
    if (rows.size() <= 1 + most_with_notes) notes += notes_on(session, function);
    seconds += function.stats.self_seconds;
    has_several_entries = has_several_entries || function.stats.compiles > 1;
    has_footnote = has_footnote || function.stats.eager_contains_compiled;
  }
  text += aligned(rows);
  text +=
      fmt::format("\n{} in these functions. graph and eager are medians of one call; - was never measured.\n",
                  format_duration(seconds));
  if (has_several_entries) {
    text += "Where there is a speed-up, both are of the signatures that ran both ways.\n";
  }
  if (has_footnote) text += "* includes compiled functions that it calls, or compiled loops.\n";
  if (std::ranges::any_of(functions, &FunctionStats::is_loop, &storage::FunctionRow::stats)) {
    text += "The calls of a loop are its iterations, from when it was found to be hot.\n";
  }
  if (std::ranges::any_of(functions, &FunctionStats::is_partial, &storage::FunctionRow::stats)) {
    text += "+ had more calls, which were too short to time. Its lines above have all of its time.\n";
  }
  if (review.savings) text += saving_in(review.savings->whole);
  if (functions.size() > most_with_notes) {
    notes += fmt::format("  --json has the notes on the other {} functions.\n",
                         functions.size() - most_with_notes);
  }
  if (!notes.empty()) text += "\nNotes\n" + notes;
  for (const storage::FunctionRow& function : functions) {
    text += with_entries ? entries_of(session, function) : "";
  }
  return text + processes_as_text(session.info()) + device_uses_as_text(session) + ops_as_text(session) +
         findings_in(review.findings);
}

}  // namespace jitscope::cli
