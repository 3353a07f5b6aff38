#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/read/samples.h"

namespace jitscope::storage {

/// One process's memory over a range of time.
struct MemoryUse {
  struct Line {
    StackFrame frame;
    /// What the arrays that it made came to at the peak of all arrays.
    int64_t held_bytes = 0;
    /// All that it made, however soon that was freed.
    int64_t allocated_bytes = 0;
  };

  int64_t peak_resident_bytes = 0;
  int64_t peak_array_bytes = 0;
  /// The end of the sample that has the peak of the arrays.
  int64_t peak_ns = 0;
  /// By falling held bytes, then allocated ones.
  std::vector<Line> lines;
};

/// Calls `visit(sample)` for each that touches `when`, in order.
template <class Visit>
void for_each_memory_sample(const Samples& samples, int64_t process, Interval when, const Visit& visit) {
  for (const auto& block : samples.blocks) {
    if (block->process != process || !when.touches(block->start_ns, block->end_ns)) continue;
    for (const MemorySample& sample : block->memory) {
      if (when.touches(sample.start_ns, sample.end_ns)) visit(sample);
    }
  }
}

MemoryUse memory_use_of(const Samples& samples, int64_t process, Interval when = {});

}  // namespace jitscope::storage
