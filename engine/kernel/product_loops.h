#pragma once

#include <vector>

#include "engine/kernel/lower.h"
#include "engine/kernel/options.h"

namespace jitscope {

/// Turns a matrix product whose sums may take any order into a map and a reduction, where fusing those gains
/// more than a library's speed: it is tiny, an operand is computed for it, or two products read one matrix.
void write_products_as_loops(LoweredBlock& block, std::vector<Buffer>& buffers,
                             const ScheduleOptions::Products& options);

}  // namespace jitscope
