#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Follows a function's bytecode from its first instruction to a return, given its bound parameters.
///
/// Exception handlers are never entered: code that would raise is not captured, and a graph does not raise.
Var trace_frame(Tracer& tracer, Var function, Vars parameters);

}  // namespace jitscope::python
