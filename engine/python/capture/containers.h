#pragma once

#include "engine/python/capture/tracer.h"

/// Subscripts, methods and iteration. Containers made during the call may change; the caller's may not.
namespace jitscope::python {

Var load_item(Tracer& tracer, Var container, Var index);
void store_item(Tracer& tracer, Var container, Var index, Var value);
bool contains(Tracer& tracer, Var container, Var item);
Var call_container_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments);

/// An Iterator. A loop over it is unrolled, so only a short range or array has one.
Var iterate(Tracer& tracer, Var iterable);
Vars items_of(Tracer& tracer, Var iterable);

/// Each throws Unsupported for any other variable.
var::Dict& dict_of(Tracer& tracer, Var variable);
Vars& own_list(Tracer& tracer, Var variable);
/// Null if the key is missing.
Var find_value(const var::Dict& dict, const py::object& key);

}  // namespace jitscope::python
