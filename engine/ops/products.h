#pragma once

#include "engine/graph/builder.h"

namespace jitscope::ops {

/// `np.matmul`, through NumPy's own loop for `dtype`.
ValueId matmul(Builder& builder, const LibraryFunction& loop, ValueId left, ValueId right, DType dtype);

/// Vectors or matrices as `np.dot` hands them to BLAS, whose rounding depends on the strides.
std::pair<ValueId, ValueId> as_operands_of_dot(Builder& builder, ValueId left, ValueId right, DType dtype);

}  // namespace jitscope::ops
