#pragma once

#include "engine/python/capture/language/iterators.h"
#include "engine/python/capture/tracer.h"

/// Subscripts and methods. Containers made during the call may change; in the caller's, items may
/// only be replaced.
namespace jitscope::python {

Var load_item(Tracer& tracer, Var container, Var index);
/// The same, but it may give a Choice among a few objects, where only the run knows the index.
Var choose_item(Tracer& tracer, Var container, Var index);
void store_item(Tracer& tracer, Var container, Var index, Var value);
bool contains(Tracer& tracer, Var container, Var item);
/// The same as a Python bool, which the graph may have to compute.
Var membership(Tracer& tracer, Var container, Var item);
/// Null unless it is `append` or `extend` of a list that has a slot. It does not look at the list.
Var grow_pythons_list(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments);
Var call_container_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments);

/// Null if it has none that capture knows.
Var length_of(Tracer& tracer, Var container);
void add_to_set(Tracer& tracer, Var set, Var items);
[[noreturn]] void refuse_change(Tracer& tracer, Var container);

/// Each throws Unsupported for any other variable.
var::Dict& dict_of(Tracer& tracer, Var variable);
Vars& own_list(Tracer& tracer, Var variable);
/// Null if the key is missing.
Var find_value(const var::Dict& dict, const py::object& key);

}  // namespace jitscope::python
