#include "engine/python/dispatch/queries.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/core/clock.h"
#include "engine/graph/print.h"
#include "engine/python/dispatch/entries.h"
#include "engine/python/dispatch/loop_finder.h"
#include "engine/python/eager/op_ledger.h"
#include "engine/reasons/why.h"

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

std::string describe_part(const GraphPart& part) {
  std::string text = "  guards:\n";
  for (const GuardNote& note : part.guards->notes) {
    text += fmt::format("    {}: {}\n", note.subject, note.fact);
  }
  text += "  graph:\n" + indented(to_string(*part.captured.graph));
  if (part.executable() == nullptr) return text + "  not compiled\n";
  return text + "  steps:\n" + indented(part.executable()->describe());
}

std::string describe_held(const CacheEntry& held) {
  const std::shared_ptr<Entry> entry = entry_of(held);
  std::string text =
      fmt::format("\nentry {}{}: {}\n  {} hits, {} nodes, {}{}{}\n", held.id,
                  entry->added.device.is_cpu() ? "" : " on " + entry->added.device.name(),
                  entry->added.signature, held.hits, held.nodes, format_bytes(held.bytes),
                  held.is_pinned ? ", pinned" : "", held.is_covered ? ", covered by a wider entry" : "");
  for (const Contest& contest : held.contests) {
    if (contest.verdict()) text += describe_verdict(*contest.verdict(), entry->varies_in_size);
  }
  text += describe_part(entry->start);
  for (const auto& [key, place] : entry->continuations.places()) {
    const auto& [code, instruction, is_set] = key.back();
    for (const std::shared_ptr<GraphPart>& part : place.parts.items()) {
      if (!part->is_pending() && part->executable() == nullptr) continue;
      text += fmt::format("  from line {} of {}: {}\n", (*code)[instruction].line,
                          to_utf8(code->raw().co_name), part->guards->signature({}));
      text += describe_part(*part);
    }
  }
  return text;
}

std::string under_heading(const char* heading, const std::string& lines) {
  return lines.empty() ? "" : fmt::format("\n{}:\n{}", heading, lines);
}

std::string describe_side_exits(const Reporter::SideExits& side_exits, bool are_callbacks) {
  std::string lines;
  for (const auto& [exit, taken] : side_exits) {
    if (exit.is_callback != are_callbacks) continue;
    lines +=
        fmt::format("  {}\n    reached {} times, {} in Python; remedy: {}\n", exit.place.located().text(),
                    taken.count, format_duration(to_seconds(taken.total_ns)), taken.remedy());
  }
  return lines;
}

std::string describe_fallbacks(const std::vector<Fallback>& fallbacks, Fallback::Kind kind) {
  std::string lines;
  for (const Fallback& why : fallbacks) {
    if (why.kind == kind) lines += "  " + why.located().text() + "\n";
  }
  return lines;
}

}  // namespace

FunctionStats stats_of(Unit& unit) {
  unit.refresh();
  collect_finished_compiles(unit);
  unit.reporter.report_device_work();
  return unit.reporter.tally().stats();
}

std::string explain(Unit& unit) {
  const FunctionStats now = stats_of(unit);
  std::string text = fmt::format("{} ({}:{}): {}{}{}\n", now.name, now.file, now.line, name_of(now.verdict),
                                 now.reason.empty() ? "" : "; ", now.reason);
  for (const auto& held : unit.policy().cache().entries()) text += describe_held(*held);
  std::string differences;
  for (const Missed::Difference& each : unit.last_miss) {
    differences += "  " + Fallback{each.file, each.line, {Why::quoted, each.text()}}.located().text() + "\n";
  }
  const StatusKeeper& status = unit.status;
  return text + under_heading("last miss", differences) +
         under_heading("callbacks", describe_side_exits(unit.reporter.side_exits(), true)) +
         under_heading("graph breaks", describe_side_exits(unit.reporter.side_exits(), false)) +
         under_heading("host fallbacks", describe_fallbacks(status.remarks(), Fallback::Kind::host)) +
         under_heading("not reached by mixed precision",
                       describe_fallbacks(status.remarks(), Fallback::Kind::precision)) +
         under_heading("ran in CPython", describe_fallbacks(status.fallbacks(), Fallback::Kind::cpython));
}

void report_all_totals() {
  LivePolicy& live = LivePolicy::shared();
  live.catch_up();
  end_batches_of_loops();
  // By id, because an eviction may free a unit.
  for (auto next = live.units().begin(); next != live.units().end();) {
    const auto [id, unit] = *next;
    unit->reporter.report_totals();
    collect_finished_compiles(*unit);
    next = live.units().upper_bound(id);
  }
  OpLedger::shared().report();
}

}  // namespace jitscope::python
