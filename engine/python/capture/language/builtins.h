#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Null if that builtin, or that use of it, is not captured.
Var call_builtin(Tracer& tracer, const py::object& builtin, const std::string& name,
                 const Arguments& arguments);

}  // namespace jitscope::python
