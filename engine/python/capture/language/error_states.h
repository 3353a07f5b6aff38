#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

/// `with np.errstate(...)`, where it only ignores errors.
namespace jitscope::python {

/// Null unless it is such a call, and a `with` takes the result at once.
Var make_error_state(Tracer& tracer, Var callee, const Arguments& arguments);
/// `__enter__` or `__exit__`.
Var call_error_state_method(Tracer& tracer, Var state, const std::string& name);
/// The keywords that make one.
py::dict keywords_of(const var::ErrorState& state);
/// Retraces if other threads exist. Entering the block at the exit runs Python code, which could let one of
/// them in between a load and a store that CPython keeps together.
void note_step_in_error_state(Tracer& tracer);

}  // namespace jitscope::python
