#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The functions that reshape, transpose, join or split arrays.
std::span<const NumpyFunction> numpy_shapes();

}  // namespace jitscope::python
