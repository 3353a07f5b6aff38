#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The functions that make a larger array by repeating or padding a smaller one.
std::span<const NumpyFunction> numpy_repetition();

}  // namespace jitscope::python
