#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Closes a trace: guards the written arrays against overlap, and plans how to rebuild what the call leaves
/// behind.
CapturedGraph finish_trace(Tracer& tracer, Var result);

}  // namespace jitscope::python
