#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "app/cli/report.h"
#include "engine/core/clock.h"

namespace jitscope::cli {
namespace {

using Row = std::vector<std::string>;

size_t width_of(const std::string& utf8) {
  return std::ranges::count_if(utf8, [](unsigned char byte) { return byte < 0x80 || byte >= 0xC0; });
}

/// The first and last columns hold words, and the rest numbers.
std::string aligned(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], width_of(row[column]));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    text += row[0] + std::string(widths[0] - width_of(row[0]), ' ');
    for (size_t column = 1; column + 1 < row.size(); ++column) {
      text += std::string(2 + widths[column] - width_of(row[column]), ' ') + row[column];
    }
    text += "  " + row.back() + "\n";
  }
  return text;
}

std::string measured(const std::optional<double>& seconds) {
  return seconds ? format_duration(*seconds) : "-";
}

Row row_of(const FunctionStats& stats) {
  return {stats.name,
          std::to_string(stats.calls),
          format_duration(stats.total_seconds),
          format_duration(stats.self_seconds),
          measured(stats.graph_seconds),
          measured(stats.eager_seconds) + (stats.eager_seconds && stats.eager_contains_compiled ? "*" : ""),
          stats.speedup ? fmt::format("{:.2f}×", *stats.speedup) : "-",
          std::to_string(stats.misses),
          std::to_string(stats.compiles),
          std::to_string(stats.evictions),
          stats.verdict};
}

std::string heading(const storage::SessionInfo& info) {
  std::string text =
      fmt::format("{}: {}, {}", info.program, format_duration(to_seconds(info.duration_ns)), info.state());
  if (!info.outcome.empty()) text += "; " + info.outcome;
  if (!info.complete && !info.live) {
    text += ": the program was killed or crashed, and its last moments are missing";
  }
  if (info.dropped > 0) {
    text += fmt::format("\n{} events were dropped, so counts and totals may be too low", info.dropped);
  }
  return text + "\n\n";
}

std::string notes_on(storage::SessionReader& session, const storage::FunctionRow& function) {
  const FunctionStats& stats = function.stats;
  std::string text;
  if (!stats.reason.empty()) text += fmt::format("  {}: {}\n", stats.name, stats.reason);
  for (const Detour& detour : session.detours(function.id)) {
    text += fmt::format("  {}: {} at {}:{}, {} times, {}: {}; {}\n", stats.name, detour.kind(),
                        std::filesystem::path(detour.file).filename().string(), detour.line, detour.count,
                        format_duration(to_seconds(detour.total_ns)), detour.reason, detour.remedy);
  }
  for (const std::string& reason : session.miss_reasons(function.id, 1)) {
    text += fmt::format("  {}: last miss: {}\n", stats.name, reason);
  }
  return text;
}

}  // namespace

std::string report_as_text(storage::SessionReader& session) {
  const std::vector<storage::FunctionRow> functions = session.functions();
  std::string text = heading(session.info());
  if (functions.empty()) {
    return text +
           "No function that works on arrays was called. Code at the top level of a script is not compiled;\n"
           "move it into a function, or name an installed package with --include.\n";
  }

  std::vector<Row> rows{{"function", "calls", "total", "self", "graph", "eager", "speed-up", "misses",
                         "compiles", "evictions", "verdict"}};
  std::string notes;
  double seconds = 0;
  bool has_footnote = false;
  bool has_several_entries = false;
  for (const storage::FunctionRow& function : functions) {
    rows.push_back(row_of(function.stats));
    notes += notes_on(session, function);
    seconds += function.stats.self_seconds;
    has_several_entries = has_several_entries || function.stats.compiles > 1;
    has_footnote = has_footnote || function.stats.eager_contains_compiled;
  }
  text += aligned(rows);
  text +=
      fmt::format("\n{} in these functions. graph and eager are medians of one call; - was never measured.\n",
                  format_duration(seconds));
  if (has_several_entries) {
    text += "speed-up compares calls of equal signature, so it may differ from eager over graph.\n";
  }
  if (has_footnote) text += "* includes compiled functions that it calls.\n";
  return notes.empty() ? text : text + "\nNotes\n" + notes;
}

}  // namespace jitscope::cli
