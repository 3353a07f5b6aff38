#include "engine/ops/products.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/ops/numpy_loops.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

ValueId as_operand_of_dot(Builder& builder, ValueId array, ValueId other, size_t summed_axis, DType dtype) {
  array = builder.cast(array, dtype);
  const Layout& layout = builder.layout(array);
  const Axes rows = c_order(layout.rank());
  const bool steps_forward = std::ranges::all_of(rows, [&](size_t axis) {
    return layout.shape[axis] == 1 || (layout.strides[axis] != 0 && !is_backward(layout.strides[axis]));
  });
  if (!steps_forward) return copy_in_order(builder, array, rows);
  if (layout.rank() < 2 || std::ranges::count(layout.shape, 1) > 0 ||
      is_dense(layout, item_bytes(dtype), rows) || is_dense(layout, item_bytes(dtype), fortran_order(2))) {
    return array;
  }
  // A single row or column is not copied, and so keeps its gaps.
  if (layout.strides[summed_axis] != item_bytes(dtype)) {
    require_not_one(builder, layout.shape[1 - summed_axis]);
  }
  // A slice may turn out to be whole. BLAS then sees its own order, and that it is the other's transpose.
  for (const size_t inner : rows) {
    const bool shows = inner == 0 || builder[array].root == builder[other].root;
    if (!shows || layout.strides[inner] != item_bytes(dtype)) continue;
    builder.check(builder.compare(Primitive::not_equal, layout.strides[1 - inner],
                                  layout.shape[inner] * item_bytes(dtype)),
                  Why::dot_slice_contiguous);
  }
  return copy_in_order(builder, array, rows);
}

/// `np.matmul` casts each matrix into C order, and BLAS rounds by the order that it is given.
ValueId cast_matrices(Builder& builder, ValueId array, DType dtype) {
  const ValueId converted = builder.cast(array, dtype);
  if (converted == array || builder.rank(array) < 2) return converted;
  const size_t rows = builder.rank(array) - 2;
  Axes order = iteration_order({builder.layout(converted)}, builder.shape(converted));
  std::erase_if(order, [&](size_t axis) { return axis >= rows; });
  order.insert(order.end(), {rows, rows + 1});
  const bool is_in_order = is_dense(builder.layout(converted), item_bytes(dtype), order);
  return is_in_order ? converted : copy_in_order(builder, converted, order);
}

}  // namespace

ValueId matmul(Builder& builder, const LibraryFunction& loop, ValueId left, ValueId right, DType dtype) {
  if (builder.rank(left) == 0 || builder.rank(right) == 0) {
    throw Unsupported(Why::matmul_of_scalar);
  }
  left = cast_matrices(builder, left, dtype);
  right = cast_matrices(builder, right, dtype);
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

std::pair<ValueId, ValueId> as_operands_of_dot(Builder& builder, ValueId left, ValueId right, DType dtype) {
  const ValueId first = as_operand_of_dot(builder, left, right, 1, dtype);
  return {first, as_operand_of_dot(builder, right, left, 0, dtype)};
}

}  // namespace jitscope::ops
