#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Runs a pure function now, on arguments that must all be known by value.
Var call_on_values(Tracer& tracer, py::handle function, const Arguments& arguments, const std::string& name);

}  // namespace jitscope::python
