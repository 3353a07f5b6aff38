#pragma once

#include "engine/records/samples.h"

/// Counts the memory of arrays, by the line that made them.
///
/// Each block above a threshold is counted. Smaller ones are sampled: one for each threshold's worth of bytes
/// stands for them all. The threshold rises from 4 KiB to at most 16 MiB while blocks come fast.
namespace jitscope::python::array_memory {

/// Forgets all that an earlier recording knew. These three need the interpreter lock.
void start();
/// Does nothing until NumPy's core is loaded, and so may be called again then.
void watch_numpy();
void stop();

/// Since the last time, with frames of `stacks`. It leaves the times and the resident bytes to the caller.
MemorySample take(StackBuilder& stacks);

}  // namespace jitscope::python::array_memory
