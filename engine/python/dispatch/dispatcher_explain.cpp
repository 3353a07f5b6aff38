// The part of Dispatcher behind `jitscope.explain`.

#include <fmt/format.h>

#include <cmath>

#include "engine/core/clock.h"
#include "engine/graph/print.h"
#include "engine/python/dispatch/dispatcher.h"

namespace jitscope::python {
namespace {

std::string indented(const std::string& lines) {
  std::string text;
  for (const char letter : lines) {
    if (text.empty() || text.back() == '\n') text += "    ";
    text += letter;
  }
  return text;
}

std::string describe_verdict(const Decided& verdict, bool names_size) {
  const auto time_of = [&](Side side) {
    return verdict.median_ns(side) > 0 ? format_duration(to_seconds(verdict.median_ns(side))) : "unknown";
  };
  return fmt::format("  {} serves{}: graph {}, eager {}{}\n", name_of(verdict.side),
                     names_size ? fmt::format(" sizes from {:.0f}", std::exp2(verdict.size_class)) : "",
                     time_of(Side::graph), time_of(Side::eager),
                     verdict.basis == Decided::Basis::profile ? ", from the profile" : "");
}

}  // namespace

std::string Dispatcher::describe_segment(const Segment& segment) {
  std::string text = "  guards:\n";
  for (const GuardNote& note : segment.guards.notes) {
    text += fmt::format("    {}: {}\n", note.subject, note.fact);
  }
  text += "  graph:\n" + indented(to_string(*segment.captured.graph));
  return text +
         (segment.executable ? "  steps:\n" + indented(segment.executable->describe()) : "  not compiled\n");
}

std::string Dispatcher::describe_entry(const CacheEntry& held) {
  const std::shared_ptr<Entry> entry = entry_of(held);
  std::string text =
      fmt::format("\nentry {}{}: {}\n  {} hits, {} nodes, {}{}{}\n", held.id,
                  entry->added.device.is_cpu() ? "" : " on " + entry->added.device.name(),
                  entry->added.signature, held.hits, held.nodes, format_bytes(held.bytes),
                  held.is_pinned ? ", pinned" : "", held.is_covered ? ", covered by a wider entry" : "");
  for (const Contest& contest : held.contests) {
    if (contest.verdict()) text += describe_verdict(*contest.verdict(), entry->varies_in_size);
  }
  text += describe_segment(*entry);
  for (const auto& [key, place] : entry->places) {
    const auto& [code, instruction, is_set] = key.back();
    for (const std::shared_ptr<Segment>& segment : place.segments) {
      if (segment->has_failed) continue;
      text += fmt::format("  from line {} of {}: {}\n", (*code)[instruction].line,
                          to_utf8(code->raw().co_name), segment->guards.signature({}));
      text += describe_segment(*segment);
    }
  }
  return text;
}

std::string Dispatcher::explain() {
  const FunctionStats now = stats();
  std::string text = fmt::format("{} ({}:{}): {}{}{}\n", now.name, now.file, now.line, now.verdict,
                                 now.reason.empty() ? "" : "; ", now.reason);
  for (const auto& held : policy_->cache().entries()) text += describe_entry(*held);
  if (!last_miss_.empty()) text += "\nlast miss:\n";
  for (const Missed::Difference& each : last_miss_) {
    text += "  " + located({each.file, each.line, each.text()}) + "\n";
  }
  for (const bool is_callback : {true, false}) {
    const char* heading = is_callback ? "\ncallbacks:\n" : "\ngraph breaks:\n";
    for (const auto& [identity, side_exit] : side_exits_) {
      if (side_exit.is_callback != is_callback) continue;
      text +=
          fmt::format("{}  {}\n    reached {} times, {} in Python; remedy: {}\n", std::exchange(heading, ""),
                      located({side_exit.file, side_exit.line, side_exit.reason}), side_exit.count,
                      format_duration(to_seconds(side_exit.total_ns)), side_exit.remedy);
    }
  }
  if (!host_reasons_.empty()) text += "\nhost fallbacks:\n";
  for (const Fallback& why : host_reasons_) text += "  " + located(why) + "\n";
  if (!reasons_.empty()) text += "\nran in CPython:\n";
  for (const Fallback& why : reasons_) text += "  " + located(why) + "\n";
  return text;
}

}  // namespace jitscope::python
