#pragma once

#include "engine/core/kernel_schedule.h"
#include "engine/kernel/kernel.h"

namespace jitscope {

/// Whether the kernel gives the same bits under that schedule as under the usual one.
bool allows(const Kernel& kernel, const KernelSchedule& schedule);
/// For a schedule that it allows.
int64_t chunk_extent_under(const Kernel& kernel, KernelSchedule::Chunk chunk);

}  // namespace jitscope
