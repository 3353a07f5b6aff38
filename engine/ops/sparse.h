#pragma once

#include "engine/graph/builder.h"

namespace jitscope::ops {

/// A sparse array as values of a graph. The number of its values is known only at run time.
struct SparseArray {
  SparseFormat format = SparseFormat::csr;
  Sizes shape;
  /// In C order.
  ValueId values = 0;
  /// As op::AddSparse takes them.
  Values indices;
};

/// Whether there are kernels for sparse arrays of it.
constexpr bool has_sparse_kernels(DType dtype) { return item_bytes(dtype) >= 4; }

/// A new array in C order.
ValueId to_dense(Builder& builder, const SparseArray& sparse);
/// `sparse @ dense` in `dtype`, for CSR or COO, and a vector or a matrix.
ValueId sparse_product(Builder& builder, const SparseArray& sparse, ValueId dense, DType dtype);
/// `destination += sparse`, where repeated indices add up.
void add_sparse(Builder& builder, ValueId destination, const SparseArray& sparse);

}  // namespace jitscope::ops
