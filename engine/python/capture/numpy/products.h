#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The functions that multiply vectors, matrices and tensors.
std::span<const NumpyFunction> numpy_products();

}  // namespace jitscope::python
