#pragma once

#include "engine/python/capture/tracer.h"

/// The attributes of an instance that the run finds in a list. Each throws Unsupported, or retraces, if
/// Python must do it.
namespace jitscope::python {

/// With `may_fork`, a number of one of two types gives a Choice.
Var load_listed_attribute(Tracer& tracer, Var owner, const py::object& name, bool may_fork);
void store_listed_attribute(Tracer& tracer, Var owner, const py::object& name, Var value);
/// At the end of a capture: tells those stores of which objects the graph knows that attribute in another
/// way.
void keep_listed_stores_apart(Tracer& tracer);

}  // namespace jitscope::python
