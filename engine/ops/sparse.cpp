#include "engine/ops/sparse.h"

#include <string>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

void require_equal(Builder& builder, const Size& left, const Size& right, const Reason& failure) {
  builder.check(builder.compare(Primitive::equal, left, right), failure);
}

/// Its values as `dtype`, then its indices, checked to be as many as the kernels will read.
Values sources_of(Builder& builder, const SparseArray& sparse, DType dtype) {
  if (!has_sparse_kernels(dtype)) {
    throw Unsupported(Why::sparse_dtype, name_of(dtype));
  }
  for (const ValueId index : sparse.indices) {
    const bool are_row_starts = sparse.format == SparseFormat::csr && index == sparse.indices[0];
    require_equal(builder, builder.shape(index)[0],
                  are_row_starts ? sparse.shape[0] + 1 : builder.shape(sparse.values)[0], Why::sparse_parts);
  }
  Values sources = sparse.indices;
  sources.insert(sources.begin(), builder.cast(sparse.values, dtype));
  return sources;
}

/// A view with all axes but the first as one.
ValueId as_matrix(Builder& builder, ValueId array) {
  const Layout& whole = builder.layout(array);
  const Layout row = without_axis(whole, 0);
  const int64_t bytes = item_bytes(builder.dtype(array));
  if (!is_dense(row, bytes, c_order(row.rank()))) {
    throw Unsupported(Why::sparse_sum_rows);
  }
  return builder.view(array, {{whole.shape[0], product(row.shape)}, {whole.strides[0], bytes}, whole.offset});
}

ValueId zeros(Builder& builder, DType dtype, const Sizes& shape) {
  return filled(builder, builder.number(dtype, 0), shape, c_order(shape.size()));
}

}  // namespace

ValueId to_dense(Builder& builder, const SparseArray& sparse) {
  const ValueId result = zeros(builder, builder.dtype(sparse.values), sparse.shape);
  add_sparse(builder, result, sparse);
  return result;
}

ValueId sparse_product(Builder& builder, const SparseArray& sparse, ValueId dense, DType dtype) {
  Sizes shape = builder.shape(dense);
  require_equal(builder, sparse.shape[1], shape[0], Why::sparse_product_shapes);
  Values sources = sources_of(builder, sparse, dtype);
  dense = builder.cast(dense, dtype);
  const Axes order = c_order(shape.size());
  sources.push_back(is_dense(builder.layout(dense), item_bytes(dtype), order)
                        ? dense
                        : copy_in_order(builder, dense, order));
  shape[0] = sparse.shape[0];
  const ValueId result = zeros(builder, dtype, shape);
  builder.add_sparse({sparse.format, true}, as_matrix(builder, result), std::move(sources));
  return result;
}

void add_sparse(Builder& builder, ValueId destination, const SparseArray& sparse) {
  constexpr Why failure = Why::sparse_sum_shapes;
  if (builder.rank(destination) != sparse.shape.size()) throw Unsupported(failure);
  for (size_t axis = 0; axis < sparse.shape.size(); ++axis) {
    require_equal(builder, builder.shape(destination)[axis], sparse.shape[axis], failure);
  }
  Values sources = sources_of(builder, sparse, builder.dtype(destination));
  builder.add_sparse({sparse.format}, as_matrix(builder, destination), std::move(sources));
}

}  // namespace jitscope::ops
