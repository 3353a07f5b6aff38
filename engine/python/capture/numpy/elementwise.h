#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The elementwise functions that are not ufuncs.
std::span<const NumpyFunction> numpy_elementwise();

}  // namespace jitscope::python
