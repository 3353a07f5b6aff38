#include "engine/devices/cuda/blas.h"

#include <fmt/format.h>

#include <array>
#include <climits>
#include <vector>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope::cuda {
namespace {

/// What cuBLAS asks for on the largest GPUs.
constexpr size_t workspace_bytes = size_t{32} << 20;

void check(int status, const char* doing) {
  if (status == blas_out_of_memory) throw std::bad_alloc();
  if (status == blas_not_supported) throw Unsupported(Why::cublas_unsupported);
  if (status != 0) throw DeviceError(fmt::format("cuBLAS reported status {} while {}", status, doing));
}

int blas_type_of(DType dtype) {
  if (dtype == DType::float16) return of_float16;
  if (is_complex(dtype)) return dtype == DType::complex64 ? of_complex64 : of_complex128;
  return dtype == DType::float32 ? of_float32 : of_float64;
}

/// One side of a product, in items.
struct Matrices {
  DeviceAddress start = 0;
  /// By loop.
  std::vector<int64_t> strides;
  int operation = not_transposed;
  int leading = 1;

  /// cuBLAS counts down the columns, so what it sees of a matrix with dense rows is the transpose.
  Matrices(const Access& access, const TaskMemory& memory, const std::vector<int64_t>& extents, size_t row,
           size_t column) {
    const Placement& place = memory.device[access.buffer];
    const int64_t item = item_bytes(access.dtype);
    start = place.block + place.origin + access.offset.evaluate(memory.host);
    bool is_whole_items = start % item == 0;
    for (const Size& stride : access.strides) {
      const int64_t bytes = stride.evaluate(memory.host);
      is_whole_items = is_whole_items && bytes % item == 0;
      strides.push_back(bytes / item);
    }
    const auto try_as = [&](int how, size_t outer, size_t inner) {
      const int64_t gap = extents[outer] == 1 ? extents[inner] : strides[outer];
      operation = how;
      leading = static_cast<int>(gap);
      return (extents[inner] == 1 || strides[inner] == 1) && gap >= extents[inner] && gap <= INT_MAX;
    };
    if (!is_whole_items || (!try_as(not_transposed, row, column) && !try_as(transposed, column, row))) {
      throw Unsupported(Why::cublas_layout);
    }
  }
};

}  // namespace

void Blas::prepare(const TaskMemory& memory, Handle stream) {
  const Api& api = gpu_.api;
  const DeviceAddress workspace = memory.workspaces.workspace(0, workspace_bytes);
  if (handle_ == nullptr) {
    check(api.create_blas(&handle_), "starting");
    check(api.set_blas_math(handle_, full_precision_sums), "starting");
  }
  if (stream_ == stream) return;
  // In this order, since a new stream drops the workspace; without one, each graph would allocate its own.
  check(api.set_blas_stream(handle_, stream), "taking a stream");
  check(api.set_blas_workspace(handle_, reinterpret_cast<void*>(workspace), workspace_bytes),
        "taking a workspace");
  stream_ = stream;
}

void Blas::multiply(const Statement& product, const TaskMemory& memory, Handle stream) {
  std::vector<int64_t> extents;
  for (const Size& extent : product.extents) {
    extents.push_back(extent.evaluate(memory.host));
    if (extents.back() == 0 || extents.back() > INT_MAX) {
      throw Unsupported(Why::cublas_size);
    }
  }
  const size_t row = extents.size() - 3;
  const size_t column = row + 1;
  const size_t summed = row + 2;
  const Matrices left(product.operands[0].access, memory, extents, row, summed);
  const Matrices right(product.operands[1].access, memory, extents, summed, column);
  const Matrices result(product.result, memory, extents, row, column);
  expect(result.operation == not_transposed, "a product's rows are not dense");
  const auto step_of = [&](const Matrices& side) { return row == 0 ? 0 : side.strides[row - 1]; };
  if (step_of(left) < 0 || step_of(right) < 0) {
    throw Unsupported(Why::cublas_stack);
  }
  prepare(memory, stream);

  const DType dtype = product.result.dtype;
  const int type = blas_type_of(dtype);
  const bool is_double = part_dtype(dtype) == DType::float64;
  alignas(16) const std::array<uint64_t, 2> one{
      Scalar::of(is_double ? DType::float64 : DType::float32, 1).bits, 0};
  alignas(16) const std::array<uint64_t, 2> zero{};
  // One call takes the innermost axis of the stack.
  const size_t outer_loops = row == 0 ? 0 : row - 1;
  int64_t calls = 1;
  for (size_t loop = 0; loop < outer_loops; ++loop) calls *= extents[loop];
  for (int64_t call = 0; call < calls; ++call) {
    const auto first_of = [&](const Matrices& side) {
      int64_t items = 0;
      int64_t rest = call;
      for (size_t loop = outer_loops; loop-- > 0; rest /= extents[loop]) {
        items += rest % extents[loop] * side.strides[loop];
      }
      return reinterpret_cast<void*>(side.start + items * item_bytes(dtype));
    };
    // The transpose of the result is the product of the transposes, the other way round.
    check(gpu_.api.multiply(handle_, right.operation, left.operation, static_cast<int>(extents[column]),
                            static_cast<int>(extents[row]), static_cast<int>(extents[summed]), one.data(),
                            first_of(right), type, right.leading, step_of(right), first_of(left), type,
                            left.leading, step_of(left), zero.data(), first_of(result), type, result.leading,
                            step_of(result), row == 0 ? 1 : static_cast<int>(extents[row - 1]),
                            is_double ? in_float64 : in_float32, default_algorithm),
          "multiplying");
  }
}

}  // namespace jitscope::cuda
