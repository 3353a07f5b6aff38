#pragma once

#include "engine/python/eager/op.h"

namespace jitscope::python {

/// Runs one op: mixed precision, then a kernel if the policy wants one and there is one, and else NumPy.
py::object execute(const Op& op, const VectorCall& call);

}  // namespace jitscope::python
