#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Stands in for a builtin or a NumPy function. For a Python function it gives an Entering, which the caller
/// must hand straight back.
Var call(Tracer& tracer, Var callee, const Arguments& arguments);

/// Those of the call that is being captured.
Arguments arguments_of_call(Tracer& tracer);

}  // namespace jitscope::python
