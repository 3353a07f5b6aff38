#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

/// The functions that find or take items, and running sums and products.
std::span<const NumpyFunction> numpy_selection();

Var nonzero_of(Tracer& tracer, ValueId array);

}  // namespace jitscope::python
