#pragma once

#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Writes out inner loops of a few iterations, such as one over x, y and z, where a device does better to
/// spread the loop around them over its lanes.
void unroll_short_loops(std::vector<Nest>& nests, std::vector<Buffer>& buffers,
                        const ScheduleOptions& options, size_t depth = 0);

}  // namespace jitscope
