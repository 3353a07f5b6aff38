#pragma once

#include "engine/graph/builder.h"

/// Ops that pick items by their contents, or whose items depend on those before.
namespace jitscope::ops {

/// `index * stride`, with negative indices counted from the end, and a check that all are in range.
ValueId checked_offsets(Builder& builder, ValueId index, const Size& extent, const Size& stride);
/// `dot(position, steps)` for each true item of the mask, in C order. Only the run knows how many there are.
ValueId where_true(Builder& builder, ValueId mask, const Sizes& steps);
/// `np.cumsum` or `np.cumprod`, on items that have their final dtype.
ValueId running(Builder& builder, Reduction reduction, ValueId array, size_t axis);

}  // namespace jitscope::ops
