#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// `searchsorted`, `digitize` or `interp`, by a routine of our own. Null if it has none
/// for these arguments.
Var call_table_search(Tracer& tracer, const std::string& name, const Arguments& arguments);

}  // namespace jitscope::python
