#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// `unique` or `bincount`, by a routine of our own. Null if it has none for these arguments.
Var call_count(Tracer& tracer, const std::string& name, const Arguments& arguments);

}  // namespace jitscope::python
