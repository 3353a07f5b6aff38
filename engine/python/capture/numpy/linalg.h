#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// `inv`, `solve`, `det` and `cholesky` in double precision, straight through NumPy's loops. Null for any
/// other call.
Var call_linalg_loop(Tracer& tracer, const std::string& name, const Arguments& arguments);

}  // namespace jitscope::python
