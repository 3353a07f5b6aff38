#include "engine/ops/products.h"

#include "engine/core/errors.h"

namespace jitscope::ops {

ValueId matmul(Builder& builder, const LibraryFunction& loop, ValueId left, ValueId right, DType dtype) {
  if (builder.rank(left) == 0 || builder.rank(right) == 0) {
    throw Unsupported("a scalar has no matrix product");
  }
  left = builder.cast(left, dtype);
  right = builder.cast(right, dtype);
  const bool left_is_row = builder.rank(left) == 1;
  const bool right_is_column = builder.rank(right) == 1;
  if (left_is_row) left = builder.view(left, with_new_axis(builder.layout(left), 0));
  if (right_is_column) right = builder.view(right, with_new_axis(builder.layout(right), 1));

  const ValueId result = builder.matmul(loop, left, right);
  Layout layout = builder.layout(result);
  const size_t rows = layout.rank() - 2;
  if (right_is_column) layout = without_axis(layout, rows + 1);
  if (left_is_row) layout = without_axis(layout, rows);
  return left_is_row || right_is_column ? builder.copy(builder.view(result, layout)) : result;
}

}  // namespace jitscope::ops
