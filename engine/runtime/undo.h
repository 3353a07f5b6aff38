#pragma once

#include <cstdint>

#include "engine/devices/interface/backend.h"

/// Lets a chunk that overwrites its own input run a second time.
namespace jitscope::undo {

/// What `save` writes for a chunk of so many iterations.
int64_t bytes_needed(const Kernel& kernel, int64_t iterations, char* const* buffers);
void save(const Kernel& kernel, const KernelCall& call, char* copy);
void restore(const Kernel& kernel, const KernelCall& call, char* copy);

}  // namespace jitscope::undo
