#include "app/cli/process_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "app/cli/text_table.h"
#include "engine/core/clock.h"

namespace jitscope::cli {
namespace {

using storage::ProcessInfo;

std::string state_of(const ProcessInfo& process, bool is_session_live) {
  if (!process.outcome.empty()) return process.outcome;
  if (process.complete) return "ended";
  return is_session_live ? "has not ended" : "was killed or crashed";
}

}  // namespace

std::string processes_as_text(const storage::SessionInfo& info) {
  constexpr size_t most_listed = 16;
  if (info.processes.size() < 2) return "";
  std::vector<ProcessInfo> listed = info.processes;
  std::ranges::stable_sort(listed, std::greater(),
                           [](const ProcessInfo& each) { return std::pair(!each.complete, each.self_ns); });
  listed.resize(std::min(listed.size(), most_listed));
  std::ranges::sort(listed, {}, &ProcessInfo::id);

  const auto duration = [](int64_t nanoseconds) { return format_duration(to_seconds(nanoseconds)); };
  std::vector<Row> rows{{"process", "pid", "began", "lasted", "calls", "self", "state"}};
  for (const ProcessInfo& each : listed) {
    std::string name = each.name;
    if (name.empty()) name = each.is_child ? "child" : "main";
    if (!each.host.empty() && each.host != info.processes[0].host) name += " on " + each.host;
    rows.push_back({name, std::to_string(each.pid), duration(each.start_ns), duration(each.duration_ns),
                    std::to_string(each.calls), duration(each.self_ns), state_of(each, info.live)});
  }
  const size_t left_out = info.processes.size() - listed.size();
  return "\nProcesses\n" + aligned(rows) +
         (left_out == 0 ? "" : fmt::format("--json lists {} more.\n", left_out)) +
         "A function's counts and totals add up all processes. Its medians are the mean of theirs, by "
         "calls.\n";
}

Json processes_as_json(const storage::SessionInfo& info) {
  Json list = Json::array();
  for (const ProcessInfo& each : info.processes) {
    list.push_back({{"name", each.name},
                    {"host", each.host},
                    {"pid", each.pid},
                    {"child", each.is_child},
                    {"start_seconds", to_seconds(each.start_ns)},
                    {"seconds", to_seconds(each.duration_ns)},
                    {"calls", each.calls},
                    {"self_seconds", to_seconds(each.self_ns)},
                    {"dropped", each.dropped},
                    {"complete", each.complete},
                    {"outcome", each.outcome}});
  }
  return list;
}

}  // namespace jitscope::cli
