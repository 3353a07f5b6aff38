#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

Var load_attribute(Tracer& tracer, Var owner, const py::object& name);
/// The assignment itself waits until the graph has run; later reads in this call see the new value.
void store_attribute(Tracer& tracer, Var owner, const py::object& name, Var value);

/// Null if it is empty.
Var load_from_cell(Tracer& tracer, Var cell, const std::string& name);
void store_to_cell(Tracer& tracer, Var cell, Var value);

}  // namespace jitscope::python
