// Stands in for libcublas.so.13.

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>
#include <vector>

#include "tests/doubles/cuda/driver.h"

namespace gpu_double {
namespace {

constexpr int not_initialised = 1;
constexpr int invalid_value = 7;
constexpr int execution_failed = 13;
constexpr int not_supported = 15;

struct Blas {
  void* stream = nullptr;
  bool has_workspace = false;
};

/// In columns.
struct Matrix {
  const void* start;
  int rows;
  int columns;
  int leading;
  long long step;
  bool is_transposed = false;

  [[nodiscard]] int stored_rows() const { return is_transposed ? columns : rows; }
  [[nodiscard]] long long at(int number, int row, int column) const {
    if (is_transposed) std::swap(row, column);
    return number * step + row + static_cast<long long>(column) * leading;
  }
  [[nodiscard]] bool is_valid(int count, size_t item) const {
    const auto address = reinterpret_cast<uint64_t>(start);
    return leading >= std::max(1, stored_rows()) && step >= 0 && address % item == 0 &&
           is_device_memory(address, (at(count - 1, rows - 1, columns - 1) + 1) * item);
  }
};

using Matrices = std::array<Matrix, 3>;

template <class Item, class Sum>
int multiply(const Blas& blas, const Matrices& matrices, int count, const void* alpha, const void* beta) {
  const auto are_valid = [=] {
    return std::ranges::all_of(matrices,
                               [&](const Matrix& each) { return each.is_valid(count, sizeof(Item)); });
  };
  if (!are_valid()) {
    return violate("a matrix of a product is misshapen, misaligned or out of bounds", invalid_value);
  }
  const auto work = [=, scale = *static_cast<const Sum*>(alpha), kept = *static_cast<const Sum*>(beta)] {
    if (!are_valid()) {
      violate("a product uses freed memory");
      return;
    }
    const auto& [left, right, result] = matrices;
    const auto item = [](const Matrix& of, long long at) {
      return const_cast<Item*>(static_cast<const Item*>(of.start)) + at;
    };
    for (int number = 0; number < count; ++number) {
      for (int column = 0; column < result.columns; ++column) {
        std::vector<Sum> sums(result.rows);
        for (int summed = 0; summed < left.columns; ++summed) {
          const Sum factor = *item(right, right.at(number, summed, column));
          for (int row = 0; row < result.rows; ++row) {
            sums[row] += Sum(*item(left, left.at(number, row, summed))) * factor;
          }
        }
        for (int row = 0; row < result.rows; ++row) {
          Item& place = *item(result, result.at(number, row, column));
          const Sum scaled = scale == Sum(1) ? sums[row] : scale * sums[row];
          place = Item(kept == Sum(0) ? scaled : scaled + kept * Sum(place));
        }
      }
    }
  };
  return enqueue(blas.stream, work) == 0 ? 0 : execution_failed;
}

}  // namespace

extern "C" {

int cublasGetProperty(int which, int* value) {
  *value = which == 0 ? 13 : 0;
  return 0;
}

int cublasCreate_v2(Blas** blas) {
  if (!has_context()) return violate("cuBLAS starts with no current context", not_initialised);
  *blas = new Blas;
  return 0;
}

int cublasSetStream_v2(Blas* blas, void* stream) {
  *blas = {stream, false};
  return 0;
}

int cublasSetWorkspace_v2(Blas* blas, void* workspace, size_t bytes) {
  const auto address = reinterpret_cast<uint64_t>(workspace);
  blas->has_workspace = address % 256 == 0 && is_device_memory(address, bytes);
  return blas->has_workspace ? 0 : violate("a workspace is misaligned or out of bounds", invalid_value);
}

int cublasSetMathMode(Blas* /*blas*/, int mode) {
  return (mode & 3) == 3 ? violate("TF32 drops digits", invalid_value) : 0;
}

int cublasGemmStridedBatchedEx(Blas* blas, int left_operation, int right_operation, int rows, int columns,
                               int summed, const void* alpha, const void* left, int left_type,
                               int left_leading, long long left_step, const void* right, int right_type,
                               int right_leading, long long right_step, const void* beta, void* result,
                               int type, int result_leading, long long result_step, int count,
                               int compute_type, int /*algorithm*/) {
  if (!has_context()) return violate("a product with no current context", not_initialised);
  if (blas->stream != nullptr && is_capturing(blas->stream) && !blas->has_workspace) {
    return violate("a captured product has no workspace", execution_failed);
  }
  if (left_type != type || right_type != type || compute_type != (type == 1 || type == 5 ? 70 : 68)) {
    return violate("a product mixes types that do not go together", not_supported);
  }
  const Matrices matrices{{{left, rows, summed, left_leading, left_step, left_operation == 1},
                           {right, summed, columns, right_leading, right_step, right_operation == 1},
                           {result, rows, columns, result_leading, result_step}}};
  switch (type) {
    case 0: return multiply<float, float>(*blas, matrices, count, alpha, beta);
    case 1: return multiply<double, double>(*blas, matrices, count, alpha, beta);
    case 2: return multiply<_Float16, float>(*blas, matrices, count, alpha, beta);
    case 4: return multiply<std::complex<float>, std::complex<float>>(*blas, matrices, count, alpha, beta);
    case 5: return multiply<std::complex<double>, std::complex<double>>(*blas, matrices, count, alpha, beta);
    default: return violate("a product of an unknown type", not_supported);
  }
}

}  // extern "C"
}  // namespace gpu_double
