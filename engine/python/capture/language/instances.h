#pragma once

#include "engine/python/capture/tracer.h"

/// Objects of the user's classes that a call makes for itself. They exist only if an exit needs them.
namespace jitscope::python {

/// Null unless the variable is a class that builds plain objects.
Var make_instance(Tracer& tracer, Var type, const Arguments& arguments);
Var load_from_instance(Tracer& tracer, Var instance, const py::object& name);
void store_to_instance(Tracer& tracer, Var instance, const py::object& name, Var value);

/// Null unless the variable is an Instance or an Object.
Var class_of(Tracer& tracer, Var variable);
/// Null if the class has none of that name.
Var member_of(Tracer& tracer, Var type, const py::object& name);
/// Whether it has the same as `object` under that name, which may be nothing.
bool leaves_to_object(Tracer& tracer, Var type, const char* name);

}  // namespace jitscope::python
