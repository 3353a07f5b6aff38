#pragma once

#include "engine/graph/builder.h"

namespace jitscope::ops {

/// `left @ right` through NumPy's loop for `dtype`, and so through NumPy's BLAS.
ValueId matmul(Builder& builder, const LibraryFunction& loop, ValueId left, ValueId right, DType dtype);

}  // namespace jitscope::ops
