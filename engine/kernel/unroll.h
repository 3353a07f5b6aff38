#pragma once

#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// No option, because up to here NumPy's pairwise sum is one leaf, which is written out.
inline constexpr int64_t longest_short_loop = 8;

/// Writes out inner loops of a few iterations, such as one over x, y and z, where a device does better to
/// spread the loop around them over its lanes.
void unroll_short_loops(std::vector<Nest>& nests, std::vector<Buffer>& buffers,
                        const ScheduleOptions& options, size_t depth = 0);

}  // namespace jitscope
