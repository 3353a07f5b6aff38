#include "app/cli/time_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>

#include "app/cli/text_table.h"
#include "engine/core/clock.h"
#include "storage/analysis/memory_use.h"
#include "storage/analysis/slowdown.h"
#include "storage/analysis/time_use.h"

namespace jitscope::cli {
namespace {

using storage::KindTimes;
using storage::LineTime;

constexpr size_t most_lines_listed = 10;
constexpr size_t most_holders_listed = 3;

std::string percent_of(int64_t part, int64_t whole) {
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / std::max(1.0, static_cast<double>(whole)));
}

std::string place_of(const std::string& file, int line) {
  return fmt::format("{}:{}", std::filesystem::path(file).filename().string(), line);
}

std::string breakdown_as_text(const KindTimes& times) {
  std::vector<TimeKind> kinds(storage::all_time_kinds.begin(), storage::all_time_kinds.end());
  std::ranges::stable_sort(kinds, std::greater(), [&](TimeKind kind) { return times[kind]; });
  std::vector<Row> rows;
  for (const TimeKind kind : kinds) {
    if (times[kind] == 0) continue;
    rows.push_back({fmt::format("  {}", storage::title_of(kind)), duration_of(times[kind]),
                    percent_of(times[kind], times.total()), ""});
  }
  return rows.empty() ? "" : "Where the main thread's time went, by samples\n" + aligned(rows);
}

std::string lines_as_text(std::vector<LineTime> lines, int64_t wall_ns) {
  std::erase_if(lines, [&](const LineTime& line) { return line.heat_ns() * 200 <= wall_ns; });
  if (lines.empty()) return "";
  std::vector<Row> rows{{"  line", "time", "of the run", "mostly"}};
  for (const LineTime& line : std::span(lines).first(std::min(lines.size(), most_lines_listed))) {
    rows.push_back({fmt::format("  {} in {}", place_of(line.file, line.line), line.function),
                    duration_of(line.heat_ns()), percent_of(line.heat_ns(), wall_ns), line.describe()});
  }
  return "\nHottest lines, in all threads and processes, with the library calls that they make\n" +
         aligned(rows);
}

std::string memory_as_text(const storage::MemoryUse& use) {
  if (use.peak_resident_bytes == 0) return "";
  std::string text = fmt::format("\nPeak memory of the main process: {} resident, {} in arrays\n",
                                 format_bytes(use.peak_resident_bytes), format_bytes(use.peak_array_bytes));
  for (const auto& line : std::span(use.lines).first(std::min(use.lines.size(), most_holders_listed))) {
    // The holders matter only if arrays are much of the memory.
    if (line.held_bytes * 20 < use.peak_resident_bytes) break;
    text += fmt::format("  {} made at {} in {}\n", format_bytes(line.held_bytes),
                        place_of(line.frame.file, line.frame.line), line.frame.name);
  }
  return text;
}

Json kinds_as_json(const KindTimes& times, bool with_zeros) {
  Json json = Json::object();
  for (const TimeKind kind : storage::all_time_kinds) {
    if (with_zeros || times[kind] > 0) json[std::string(name_of(kind))] = to_seconds(times[kind]);
  }
  return json;
}

Json lines_as_json(std::vector<LineTime> lines) {
  std::ranges::stable_sort(lines, std::greater(), [](const LineTime& line) { return line.times.total(); });
  Json list = Json::array();
  for (const LineTime& line : lines) {
    Json calls = Json::object();
    for (const auto& [callee, duration_ns] :
         std::span(line.callees).first(std::min(line.callees.size(), most_lines_listed))) {
      calls[callee] = to_seconds(duration_ns);
    }
    list.push_back({{"file", line.file},
                    {"line", line.line},
                    {"seconds", to_seconds(line.times.total())},
                    {"function", line.function},
                    {"breakdown", kinds_as_json(line.times, false)},
                    {"calls", calls}});
  }
  return list;
}

Json threads_as_json(const storage::SessionInfo& info, const storage::Samples& samples) {
  Json list = Json::array();
  for (const auto& [thread, times] : storage::times_by_thread(samples)) {
    const storage::ProcessInfo* process = info.find_process(thread.first);
    list.push_back({{"name", samples.name_of(thread)},
                    {"id", thread.second},
                    {"pid", process == nullptr ? Json() : Json(process->pid)},
                    {"seconds", to_seconds(times.total())},
                    {"breakdown", kinds_as_json(times, false)}});
  }
  return list;
}

Json memory_as_json(const storage::MemoryUse& use) {
  Json lines = Json::array();
  for (const storage::MemoryUse::Line& line : use.lines) {
    lines.push_back({{"file", line.frame.file},
                     {"line", line.frame.line},
                     {"held_bytes", line.held_bytes},
                     {"allocated_bytes", line.allocated_bytes}});
  }
  return {{"peak_resident_bytes", use.peak_resident_bytes},
          {"peak_array_bytes", use.peak_array_bytes},
          {"lines", lines}};
}

}  // namespace

std::string time_as_text(storage::SessionReader& session, const storage::Samples& samples,
                         const storage::Review& review) {
  if (samples.empty()) return "";
  const std::optional<storage::Slowdown> slowdown =
      storage::find_slowdown(samples, session.functions(), review.savings);
  const KindTimes times = storage::breakdown_of(samples, session.info());
  return (slowdown ? slowdown->text + "\n\n" : "") + breakdown_as_text(times) +
         lines_as_text(storage::times_by_line(*samples.stacks, storage::times_by_stack(samples)),
                       times.total()) +
         memory_as_text(storage::memory_use_of(samples, storage::first_process)) + "\n";
}

void add_time(Json& report, storage::SessionReader& session, const storage::Samples& samples,
              const storage::Review& review) {
  const KindTimes times = storage::breakdown_of(samples, session.info());
  const std::optional<storage::Slowdown> slowdown =
      storage::find_slowdown(samples, session.functions(), review.savings);
  report["wall_seconds"] = to_seconds(times.total());
  report["breakdown"] = kinds_as_json(times, true);
  report["slowdown"] =
      slowdown ? Json{{"seconds", to_seconds(slowdown->ns)}, {"text", slowdown->text}} : Json();
  report["lines"] = lines_as_json(storage::times_by_line(*samples.stacks, storage::times_by_stack(samples)));
  report["threads"] = threads_as_json(session.info(), samples);
  report["memory"] =
      samples.empty() ? Json() : memory_as_json(storage::memory_use_of(samples, storage::first_process));
}

}  // namespace jitscope::cli
