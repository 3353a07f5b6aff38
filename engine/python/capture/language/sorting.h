#pragma once

#include "engine/python/capture/tracer.h"

/// Python's sort, of real scalars of one type, with no `key`.
namespace jitscope::python {

/// `sorted`. Null if Python must do it.
Var sorted_list(Tracer& tracer, const Arguments& arguments);
/// `list.sort`, likewise. The list is the first argument.
Var sort_in_place(Tracer& tracer, const Arguments& arguments);

}  // namespace jitscope::python
