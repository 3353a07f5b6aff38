#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The functions on the triangles and diagonals of matrices.
std::span<const NumpyFunction> numpy_triangles();

}  // namespace jitscope::python
