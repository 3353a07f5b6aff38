#pragma once

#include "engine/python/capture/tracer.h"

/// Global variables. Those that a taken loop assigns at the top level are locals of its frame.
namespace jitscope::python {

Var load_global(Tracer& tracer, const py::object& name);
void store_global(Tracer& tracer, const py::object& name, Var value);
/// An `import` that has nothing left to load. `wanted` is None, or the names after `from`.
Var import_loaded_module(Tracer& tracer, const py::object& name, Var level, Var wanted);

/// Throws Unsupported if the capture has reached such a name through its module, or a dict of the globals.
void guard_names_of_the_loop(Tracer& tracer);
/// Guards that no global which the graph assigns is also reached as an attribute or an item. It may retrace.
void guard_assigned_globals(Tracer& tracer);

}  // namespace jitscope::python
