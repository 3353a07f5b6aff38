#include "views/analysis/line_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace jitscope::views {
namespace {

void add_kernel_notes(const storage::GraphPart& graph, std::vector<LineNote>& notes) {
  std::map<uint32_t, std::vector<const Outline::Node*>> members;
  for (const Outline::Node& node : graph.outline.nodes) {
    if (node.task && node.line > 0) members[*node.task].push_back(&node);
  }
  for (const Outline::Task& task : graph.outline.tasks) {
    const std::vector<const Outline::Node*>& fused = members[task.number];
    if (fused.empty()) continue;
    LineNote note{LineNote::Kind::kernel, fused.back()->file, fused.back()->line};
    for (const Outline::Node* node : fused) {
      if (node->file == note.file && std::ranges::count(note.fused_lines, node->line) == 0) {
        note.fused_lines.push_back(node->line);
      }
    }
    std::ranges::sort(note.fused_lines);
    if (const auto timed = graph.task_ns.find(task.number); timed != graph.task_ns.end()) {
      note.time_ns = timed->second;
    }
    note.text = fused.size() == 1
                    ? fmt::format("{}: {}", task.name, fused[0]->label)
                    : fmt::format("{}: {} operations fused from line{} {}", task.name, fused.size(),
                                  note.fused_lines.size() == 1 ? "" : "s", fmt::join(note.fused_lines, ", "));
    notes.push_back(std::move(note));
  }
}

void add_miss_notes(const storage::History& history, FunctionId function, storage::Interval when,
                    std::vector<LineNote>& notes) {
  std::map<std::tuple<std::string, int, std::string>, int64_t> counts;
  for (const storage::EntryLife& entry : history.entries) {
    if (entry.function != function || !when.holds(entry.added_ns)) continue;
    for (const Missed::Difference& each : entry.miss.differences) {
      ++counts[{each.file, each.line, each.subject}];
    }
  }
  for (const auto& [place, count] : counts) {
    const auto& [file, line, subject] = place;
    if (line > 0) {
      notes.push_back(
          {.kind = LineNote::Kind::miss,
           .file = file,
           .line = line,
           .text = fmt::format("{} differed in {} miss{}", subject, count, count == 1 ? "" : "es")});
    }
  }
}

}  // namespace

std::vector<LineNote> notes_on(storage::SessionReader& session, const storage::History& history,
                               const Figures& figures, const std::vector<storage::GraphPart>& graphs,
                               storage::Interval when) {
  const FunctionStats& stats = figures.stats;
  std::vector<LineNote> notes{{LineNote::Kind::function, stats.file, static_cast<int>(stats.line)}};
  notes[0].text = fmt::format("{}: {} {}, {} of them as a graph", stats.name, stats.calls,
                              stats.is_loop() ? "iterations" : "calls", stats.graph_calls);
  if (stats.calls > 0) {
    notes[0].time_ns = std::max(0.0, stats.total_seconds * 1e9 - static_cast<double>(figures.waited_ns)) /
                       static_cast<double>(stats.calls);
  }
  for (const storage::GraphPart& graph : graphs) add_kernel_notes(graph, notes);
  for (const storage::SideExitRow& side_exit : session.side_exits(figures.id)) {
    notes.push_back(
        {.kind = side_exit.is_callback ? LineNote::Kind::callback : LineNote::Kind::graph_break,
         .file = side_exit.file,
         .line = side_exit.line,
         .time_ns =
             static_cast<double>(side_exit.total_ns) / std::max(1.0, static_cast<double>(side_exit.count)),
         .text = fmt::format("{}; reached {} times in the whole run", side_exit.reason, side_exit.count),
         .remedy = side_exit.remedy});
  }
  for (const storage::FallbackRow& why : session.fallbacks(figures.id)) {
    notes.push_back(
        {.kind = LineNote::Kind::fallback, .file = why.file, .line = why.line, .text = why.reason});
  }
  add_miss_notes(history, figures.id, when, notes);
  return notes;
}

}  // namespace jitscope::views
