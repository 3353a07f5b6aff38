#pragma once

#include "engine/devices/cpu/stretch.h"

namespace jitscope::cpu {

struct IterationRange {
  llvm::Value* begin = nullptr;
  llvm::Value* end = nullptr;
  /// The lanes of the vectors that came before, or 1 if there are none.
  unsigned width = 1;
};

/// Runs what it can of a stretch a vector at a time, and gives the iterations that scalar code must run next.
///
/// Branches become masks, and stores wait for the end of the vector. So if a lane fails a check, leaves the
/// loop or may have to warn, nothing has happened yet, and scalar code does that vector.
IterationRange emit_vector_loop(Lanes& lanes, ControlMemory& memory, const Schedule& schedule,
                                const CountedLoop& loop, Stretch& stretch);

}  // namespace jitscope::cpu
