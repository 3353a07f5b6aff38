#pragma once

#include <string_view>

#include "engine/graph/builder.h"

namespace jitscope::ops {

/// `np.einsum` without `optimize`. `matmul_loop` is NumPy's for `dtype`, that of the result.
///
/// As in NumPy, one operand of which nothing is summed gives a view.
ValueId einsum(Builder& builder, std::string_view subscripts, const Values& operands, DType dtype,
               const LibraryFunction& matmul_loop);

}  // namespace jitscope::ops
