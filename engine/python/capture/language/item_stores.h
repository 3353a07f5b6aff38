#pragma once

#include "engine/python/capture/tracer.h"

/// Replacing an item of the caller's list or dict. As with an attribute, that happens when the graph is left.
namespace jitscope::python {

/// `key` is the index or key of the item that the container holds at `position`.
void replace_item(Tracer& tracer, Var container, size_t position, py::object key, Var value);
/// Paths share the containers, so this must precede the tracing of another path.
void show_items_of_path(Tracer& tracer);
/// Guards that no replaced item was also read in another way. Retraces if one was.
void guard_replaced_items(Tracer& tracer);

}  // namespace jitscope::python
