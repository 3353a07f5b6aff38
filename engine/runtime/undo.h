#pragma once

#include <cstdint>

#include "engine/devices/backend.h"

/// Lets a chunk that overwrites its own input run a second time.
namespace jitscope::undo {

/// The most that `save` writes for one chunk.
int64_t bytes_needed(const Kernel& kernel);
void save(const Kernel& kernel, const KernelCall& call, char* copy);
void restore(const Kernel& kernel, const KernelCall& call, char* copy);

}  // namespace jitscope::undo
