#pragma once

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// The base of `jitscope.Tensor`, which sends operators, subscripts, methods and NumPy's two protocols to the
/// executor. The package adds what need not be fast.
py::handle tensor_base_type();

}  // namespace jitscope::python
