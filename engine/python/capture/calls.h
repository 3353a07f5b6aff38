#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Inlines a Python function, or stands in for a builtin or a NumPy function.
Var call(Tracer& tracer, Var callee, const Arguments& arguments);

/// Runs a pure function now, on arguments that must all be known by value.
Var call_on_values(Tracer& tracer, py::handle function, const Arguments& arguments, const std::string& name);

}  // namespace jitscope::python
