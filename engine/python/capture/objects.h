#pragma once

#include "engine/python/capture/tracer.h"

/// What instances of the user's own classes can do, beyond holding attributes.
namespace jitscope::python {

/// Calls a method such as `__getitem__`. Null unless the variable is an instance whose class defines it in
/// Python.
Var call_special_method(Tracer& tracer, Var self, const char* name, const Arguments& arguments);

/// The plain tuple of a named tuple's items; any other variable as it is.
Var without_names(Tracer& tracer, Var variable);

}  // namespace jitscope::python
