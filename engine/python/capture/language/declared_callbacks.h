#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Calls a `jitscope.pyfunc` inside the graph. Its declaration says nothing of effects, so this throws
/// Unsupported unless it wraps a library function whose effects are known.
Var call_declared(Tracer& tracer, Var callee, const Arguments& arguments);

}  // namespace jitscope::python
