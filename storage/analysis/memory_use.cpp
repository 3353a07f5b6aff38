#include "storage/analysis/memory_use.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace jitscope::storage {

MemoryUse memory_use_of(const Samples& samples, int64_t process, Interval when) {
  MemoryUse use;
  const MemorySample* peak = nullptr;
  std::map<FrameId, MemorySample::Line> by_frame;
  for_each_memory_sample(samples, process, when, [&](const MemorySample& sample) {
    use.peak_resident_bytes = std::max(use.peak_resident_bytes, sample.resident_bytes);
    if (peak == nullptr || sample.array_bytes > peak->array_bytes) peak = &sample;
    for (const MemorySample::Line& line : sample.lines) {
      by_frame[line.frame].allocated_bytes += line.allocated_bytes;
    }
  });
  if (peak == nullptr) return use;
  use.peak_array_bytes = peak->array_bytes;
  use.peak_ns = peak->end_ns;
  for (const MemorySample::Line& line : peak->lines) by_frame[line.frame].held_bytes += line.held_bytes;

  std::map<std::pair<std::string_view, int>, MemoryUse::Line> lines;
  for (const auto& [id, sum] : by_frame) {
    const StackFrame& frame = samples.stacks->frames[id];
    MemoryUse::Line& line = lines.try_emplace({frame.file, frame.line}, MemoryUse::Line{frame}).first->second;
    line.held_bytes += sum.held_bytes;
    line.allocated_bytes += sum.allocated_bytes;
  }
  for (auto& [place, line] : lines) {
    if (line.held_bytes + line.allocated_bytes > 0) use.lines.push_back(std::move(line));
  }
  std::ranges::stable_sort(use.lines, std::greater(), [](const MemoryUse::Line& line) {
    return std::tuple(line.held_bytes, line.allocated_bytes);
  });
  return use;
}

}  // namespace jitscope::storage
