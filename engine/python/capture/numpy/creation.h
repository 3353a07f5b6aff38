#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The functions that make, copy or convert arrays.
std::span<const NumpyFunction> numpy_creation();
/// The shape of a new array, with checks where NumPy would raise.
Sizes to_shape(Tracer& tracer, Var variable);

}  // namespace jitscope::python
