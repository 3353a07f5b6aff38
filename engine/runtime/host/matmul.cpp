#include "engine/runtime/host/matmul.h"

#include <array>

namespace jitscope {
namespace {

using Matrices = std::array<char*, 3>;

/// BLAS adds the products to zeros, and for a factor of zero does not look at the items. One item alone
/// does not go through BLAS.
template <class Real>
void scale(const Matrices& matrices, intptr_t count, intptr_t item_stride, intptr_t result_stride) {
  const Real factor = *reinterpret_cast<const Real*>(matrices[1]);
  for (intptr_t index = 0; index < count; ++index) {
    const Real item = *reinterpret_cast<const Real*>(matrices[0] + index * item_stride);
    Real& result = *reinterpret_cast<Real*>(matrices[2] + index * result_stride);
    if (count == 1) {
      result = item * factor;
    } else {
      result = factor == 0 ? 0 : item * factor + 0;
    }
  }
}

void run_from(const Statement& product, char* const* buffers, size_t depth, Matrices matrices) {
  const auto left = [&](size_t loop) { return product.operands[0].access.strides[loop].evaluate(buffers); };
  const auto right = [&](size_t loop) { return product.operands[1].access.strides[loop].evaluate(buffers); };
  const auto result = [&](size_t loop) { return product.result.strides[loop].evaluate(buffers); };
  const auto extent = [&](size_t loop) { return product.extents[loop].evaluate(buffers); };
  if (depth + 3 < product.extents.size()) {
    for (int64_t index = 0; index < extent(depth); ++index) {
      run_from(product, buffers, depth + 1,
               {matrices[0] + index * left(depth), matrices[1] + index * right(depth),
                matrices[2] + index * result(depth)});
    }
    return;
  }
  const size_t row = depth;
  const size_t column = depth + 1;
  const size_t summed = depth + 2;
  if (product.function.scales_by_one_item && extent(summed) == 1 &&
      (extent(row) == 1 || extent(column) == 1)) {
    const auto run = product.result.dtype == DType::float32 ? scale<float> : scale<double>;
    if (extent(column) == 1) return run(matrices, extent(row), left(row), result(row));
    return run({matrices[1], matrices[0], matrices[2]}, extent(column), right(column), result(column));
  }
  // The layout of a generalised ufunc's arguments: the outer loop first, then (n,k),(k,m)->(n,m).
  const std::array<intptr_t, 4> counts{1, extent(row), extent(summed), extent(column)};
  // NumPy gives a summed axis of one item no stride, which keeps its loop from calling BLAS.
  const bool steps = extent(summed) != 1;
  const intptr_t left_step = steps ? left(summed) : 0;
  const intptr_t right_step = steps ? right(summed) : 0;
  const std::array<intptr_t, 9> strides{
      0, 0, 0, left(row), left_step, right_step, right(column), result(row), result(column)};
  product.function.loop(matrices.data(), counts.data(), strides.data(), product.function.data);
}

}  // namespace

void run_matmul(const Statement& product, char* const* buffers) {
  const auto start = [&](const Access& access) {
    return buffers[access.buffer] + access.offset.evaluate(buffers);
  };
  run_from(product, buffers, 0,
           {start(product.operands[0].access), start(product.operands[1].access), start(product.result)});
}

}  // namespace jitscope
