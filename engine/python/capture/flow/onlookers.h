#pragma once

#include "engine/python/capture/tracer.h"

/// Code that Python runs after an exit may read its caller's locals by name, as `np.bmat` and numexpr do. A
/// graph drops those that its function will not read again, unless such an *onlooker* would miss them.
namespace jitscope::python {

/// For an exit after which the function goes on.
void note_onlookers(Tracer& tracer);
/// The same at a check, if a handler would call something. No path is traced through handlers.
void note_onlookers_in_handlers(Tracer& tracer);

}  // namespace jitscope::python
