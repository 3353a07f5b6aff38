#pragma once

#include <vector>

#include "engine/kernel/chunk.h"
#include "engine/kernel/kernel.h"

namespace jitscope {

/// Turns statements into instructions. Within a loop body, values pass through registers instead of memory.
/// `written` tells which buffers hold something when the kernel starts, and gains those that it writes.
Kernel linearise(const Launch& launch, const std::vector<Buffer>& buffers, std::vector<bool>& written);

}  // namespace jitscope
