#pragma once

#include "engine/python/capture/tracer.h"

/// What instances of the user's own classes can do, beyond holding attributes.
namespace jitscope::python {

/// Calls a method such as `__getitem__`. Null unless the variable is an instance whose class defines it in
/// Python.
Var call_special_method(Tracer& tracer, Var self, const char* name, const Arguments& arguments);

/// Null unless an operand's class defines the operator in Python, or compares by identity.
Var operate_on_objects(Tracer& tracer, Operator op, const Vars& operands, bool in_place);

/// Null unless the variable is a class of named tuples whose `__new__` is the one that Python wrote for it.
Var make_named_tuple(Tracer& tracer, Var type, const Arguments& arguments);
Var load_field(Tracer& tracer, const var::NamedTuple& named, const py::object& name);

/// The plain tuple of a named tuple's items; any other variable as it is.
Var without_names(Tracer& tracer, Var variable);

}  // namespace jitscope::python
