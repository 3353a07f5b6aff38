#pragma once

#include <span>

#include "engine/python/capture/numpy/function_row.h"

namespace jitscope::python {

std::span<const NumpyFunction> numpy_reductions();

/// `ufunc.reduce`, whose axis is 0 by default.
Var reduce_with_ufunc(Tracer& tracer, Reduction reduction, Parameters& parameters);
/// The same for `logical_or`, a sum of bools, and `logical_and`, their product.
Var reduce_with_logical_ufunc(Tracer& tracer, Reduction reduction, Parameters& parameters);

}  // namespace jitscope::python
