#include "views/analysis/source_times.h"

#include <algorithm>
#include <set>

namespace jitscope::views {

int SourceTimes::hottest_line_in(int64_t first_line) const {
  std::pair<int64_t, int> hottest;
  for (const auto& [line, time] : lines) {
    if (time.own.first_line == first_line && line > first_line) {
      hottest = std::max(hottest, {time.own.heat_ns(), line});
    }
  }
  return hottest.second;
}

SourceTimes source_times(const storage::Samples& samples, storage::Interval when, const std::string& file,
                         const FunctionStats* within) {
  const StackTable& stacks = *samples.stacks;
  std::vector<storage::StackTime> times = storage::times_by_stack(samples, when);
  if (within != nullptr) {
    std::erase_if(times, [&](const storage::StackTime& time) {
      return std::ranges::none_of(stacks.frames_of(time.stack), [&](FrameId id) {
        const StackFrame& frame = stacks.frames[id];
        return frame.first_line == within->line && frame.name != "<module>" && frame.file == within->file;
      });
    });
  }
  std::vector<storage::LineTime> lines = storage::times_by_line(stacks, times);
  SourceTimes found{file.empty() && !lines.empty() ? lines[0].file : file};
  for (storage::LineTime& line : lines) {
    if (line.file != found.file) continue;
    if (found.hottest_line == 0) found.hottest_line = line.line;
    const int number = line.line;
    found.lines[number].own = std::move(line);
  }

  std::set<std::string> files;
  std::vector<int> lines_here;
  for (const StackFrame& frame : stacks.frames) {
    if (frame.role == StackFrame::Role::user) files.insert(frame.file);
    lines_here.push_back(frame.file == found.file ? frame.line : 0);
  }
  found.files.assign(files.begin(), files.end());
  std::vector<int> seen;
  for (const storage::StackTime& time : times) {
    seen.assign(1, 0);
    for (StackId each = time.stack; each != empty_stack && !time.is_idle; each = stacks.nodes[each].parent) {
      const int line = lines_here[stacks.nodes[each].frame];
      if (std::ranges::count(seen, line) > 0) continue;
      seen.push_back(line);
      found.lines[line].inclusive_ns += time.ns;
    }
  }
  return found;
}

}  // namespace jitscope::views
