#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

Var load_attribute(Tracer& tracer, Var owner, const py::object& name);
/// The assignment itself waits until the graph has run; later reads in this call see the new value.
void store_attribute(Tracer& tracer, Var owner, const py::object& name, Var value);

}  // namespace jitscope::python
