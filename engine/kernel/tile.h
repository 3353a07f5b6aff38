#pragma once

#include "engine/kernel/kernel.h"
#include "engine/kernel/options.h"

namespace jitscope {

/// Lets NumPy's loops work on hundreds of items at a call. An innermost loop that needs one takes a tile at a
/// time, in passes with the calls between them. Values cross from one pass to the next in scratch that stays
/// in the first-level cache, whose buffers are numbered from `first_unused`.
void cut_into_tiles(Kernel& kernel, BufferId first_unused, const ScheduleOptions::Tile& options);

}  // namespace jitscope
