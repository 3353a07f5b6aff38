#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

/// What to tell people of work that is left to Python.
namespace jitscope::python {

/// Blames the innermost line in the function's own file, because a line in a library helps nobody.
Fallback locate(const Tracer& tracer, Reason reason);

SideExit describe_side_exit(const Tracer& tracer, ExitPlan::Kind kind, const Reason& reason);

}  // namespace jitscope::python
