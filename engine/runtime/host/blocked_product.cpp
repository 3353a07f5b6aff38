#include "engine/runtime/host/blocked_product.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "engine/runtime/host/thread_pool.h"

namespace jitscope {
namespace {

/// A tile of the result stays in registers: this many rows, of up to four vectors.
constexpr int tile_rows = 6;
/// A panel of the right operand is copied, and stays in the first cache while tiles pass by.
constexpr int64_t panel_bytes = 24 << 10;
/// The BLAS copies the left operand too, which pays once that leaves the second cache.
constexpr int64_t most_terms = int64_t{1} << 27;
constexpr int64_t least_shared_terms = int64_t{1} << 19;
constexpr int64_t least_rows_per_task = 8 * tile_rows;
constexpr int64_t tasks_per_thread = 4;

struct Matrix {
  char* data;
  int64_t row_stride;
  int64_t column_stride;

  template <class Real>
  [[nodiscard]] Real& at(int64_t row, int64_t column) const {
    return *reinterpret_cast<Real*>(data + row * row_stride + column * column_stride);
  }
  [[nodiscard]] Matrix from(int64_t row, int64_t column) const {
    return {&at<char>(row, column), row_stride, column_stride};
  }
};

/// Of one panel's columns, or fewer.
struct Part {
  Matrix left;
  Matrix right;
  Matrix result;
  int64_t rows;
  int64_t columns;
  int64_t summed;
};

// These are inlined into a function for each instruction set, so no vector is ever passed to one.
template <class Real, int vector_bytes, int vectors>
struct Tiles {
  using Vector [[gnu::vector_size(vector_bytes), gnu::aligned(alignof(Real)), gnu::may_alias]] = Real;
  static constexpr int64_t lanes = vector_bytes / sizeof(Real);
  static constexpr int64_t width = vectors * lanes;
  static constexpr int64_t depth = panel_bytes / (vectors * vector_bytes);

  [[gnu::always_inline]] static void copy_panel(const Part& part, Real* panel) {
    const Matrix& right = part.right;
    if (part.columns < width) std::memset(panel, 0, part.summed * width * sizeof(Real));
    if (right.column_stride == sizeof(Real) && part.columns == width) {
      for (int64_t k = 0; k < part.summed; ++k) {
        std::memcpy(panel + k * width, &right.at<Real>(k, 0), width * sizeof(Real));
      }
      return;
    }
    for (int64_t k = 0; k < part.summed; ++k) {
      for (int64_t column = 0; column < part.columns; ++column) {
        panel[k * width + column] = right.at<Real>(k, column);
      }
    }
  }

  /// Rows beyond the part's repeat its last one, and are not stored.
  template <int rows>
  [[gnu::always_inline]] static void multiply(const Part& part, const Matrix& right, bool adds) {
    std::array<const char*, rows> left{};
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): a template would drop the attributes.
    Vector sums[rows][vectors] = {};
    for (int row = 0; row < rows; ++row) {
      left[row] = part.left.from(std::min<int64_t>(row, part.rows - 1), 0).data;
    }
    for (int64_t k = 0; k < part.summed; ++k) {
      const auto* items = reinterpret_cast<const Vector*>(right.data + k * right.row_stride);
#pragma GCC unroll 8
      for (int row = 0; row < rows; ++row) {
        const Real factor = *reinterpret_cast<const Real*>(left[row] + k * part.left.column_stride);
#pragma GCC unroll 4
        for (int each = 0; each < vectors; ++each) sums[row][each] += factor * items[each];
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < rows; ++row) {
      if (row >= part.rows) break;
      Real* const result = &part.result.at<Real>(row, 0);
      std::array<Real, width> edge;
      auto* const place = reinterpret_cast<Vector*>(part.columns == width ? result : edge.data());
      const bool adds_here = adds && part.columns == width;
#pragma GCC unroll 4
      for (int each = 0; each < vectors; ++each) {
        place[each] = adds_here ? place[each] + sums[row][each] : sums[row][each];
      }
      if (part.columns == width) continue;
      for (int64_t column = 0; column < part.columns; ++column) {
        result[column] = adds ? result[column] + edge[column] : edge[column];
      }
    }
  }

  [[gnu::always_inline]] static void run(const Part& whole) {
    if constexpr (vectors > 1) {
      if (whole.columns <= width / 2) return Tiles<Real, vector_bytes, vectors / 2>::run(whole);
    }
    alignas(vector_bytes) std::array<Real, depth * width> panel;
    const bool is_copied =
        whole.rows > tile_rows || whole.columns < width || whole.right.column_stride != sizeof(Real);
    for (int64_t k = 0; k < whole.summed; k += depth) {
      Part part{whole.left.from(0, k), whole.right.from(k, 0),           whole.result, whole.rows,
                whole.columns,         std::min(depth, whole.summed - k)};
      if (is_copied) copy_panel(part, panel.data());
      const Matrix right =
          is_copied ? Matrix{reinterpret_cast<char*>(panel.data()), width * sizeof(Real), sizeof(Real)}
                    : part.right;
      for (; part.rows > 0; part.rows -= tile_rows) {
        if (part.rows == 1) {
          multiply<1>(part, right, k > 0);
        } else {
          multiply<tile_rows>(part, right, k > 0);
        }
        part.left = part.left.from(tile_rows, 0);
        part.result = part.result.from(tile_rows, 0);
      }
    }
  }
};

struct PanelCode {
  void (*run)(const Part&) = nullptr;
  int64_t width = 0;
};

#ifdef __x86_64__
template <class Real>
[[gnu::target("avx512f")]] void run_in_wide_vectors(const Part& part) {
  Tiles<Real, 64, 4>::run(part);
}

template <class Real>
[[gnu::target("avx2,fma")]] void run_in_vectors(const Part& part) {
  Tiles<Real, 32, 2>::run(part);
}

template <class Real>
PanelCode code_for() {
  if (__builtin_cpu_supports("avx512f")) return {run_in_wide_vectors<Real>, Tiles<Real, 64, 4>::width};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {run_in_vectors<Real>, Tiles<Real, 32, 2>::width};
  }
  return {};
}
#else
template <class Real>
PanelCode code_for() {
  return {};
}
#endif

PanelCode code_for(DType dtype) { return dtype == DType::float32 ? code_for<float>() : code_for<double>(); }

int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

/// The matrices at that position in the stack.
Part part_of(const Statement& product, char* const* buffers, int64_t position) {
  const size_t row = product.extents.size() - 3;
  const auto matrix = [&](const Access& access, size_t down, size_t across) {
    char* data = buffers[access.buffer] + access.offset.evaluate(buffers);
    int64_t rest = position;
    for (size_t loop = row; loop-- > 0;) {
      const int64_t extent = product.extents[loop].evaluate(buffers);
      data += rest % extent * access.strides[loop].evaluate(buffers);
      rest /= extent;
    }
    return Matrix{data, access.strides[row + down].evaluate(buffers),
                  access.strides[row + across].evaluate(buffers)};
  };
  const auto extent = [&](size_t loop) { return product.extents[row + loop].evaluate(buffers); };
  return {matrix(product.operands[0].access, 0, 2),
          matrix(product.operands[1].access, 2, 1),
          matrix(product.result, 0, 1),
          extent(0),
          extent(1),
          extent(2)};
}

}  // namespace

bool suits_blocked_product(const Statement& product, char* const* buffers) {
  constexpr int64_t least_columns = 4;
  if (!product.function.sums_in_any_order || code_for(product.result.dtype).run == nullptr) return false;
  const auto from_end = [&](size_t place) {
    return product.extents[product.extents.size() - place].evaluate(buffers);
  };
  const int64_t rows = from_end(3);
  const int64_t columns = from_end(2);
  const int64_t summed = from_end(1);
  const bool has_dense_rows =
      product.operands[1].access.strides[product.extents.size() - 2] == item_bytes(product.result.dtype);
  // A copy of the right operand must serve several rows.
  return rows >= (has_dense_rows ? 1 : tile_rows) && columns >= least_columns && summed > 1 &&
         static_cast<double>(rows) * static_cast<double>(columns * summed) <= most_terms &&
         (rows > tile_rows || columns * summed < least_shared_terms / 8);
}

FloatFlags run_blocked_product(const Statement& product, char* const* buffers, int threads) {
  int64_t stack = 1;
  for (size_t loop = 0; loop + 3 < product.extents.size(); ++loop) {
    stack *= product.extents[loop].evaluate(buffers);
  }
  if (stack == 0) return 0;
  const PanelCode code = code_for(product.result.dtype);
  const Part first = part_of(product, buffers, 0);
  if (stack * first.rows * first.columns * first.summed < least_shared_terms) threads = 1;
  const int64_t panels = divide_up(first.columns, code.width);
  // Rows outside, so that a thread writes the rows that it will read in the next kernel.
  const int64_t wanted = threads == 1 ? 1
                                      : std::max(divide_up(threads, stack),
                                                 divide_up(threads * tasks_per_thread, stack * panels));
  const int64_t band_rows =
      std::max(least_rows_per_task, divide_up(first.rows, wanted * tile_rows) * tile_rows);
  const int64_t bands = divide_up(first.rows, band_rows);
  std::atomic<FloatFlags> raised = 0;
  const auto run = [&](int64_t task, int worker) {
    const int64_t column = task % panels * code.width;
    const int64_t row = task / panels % bands * band_rows;
    const Part whole = stack == 1 ? first : part_of(product, buffers, task / panels / bands);
    code.run({whole.left.from(row, 0), whole.right.from(0, column), whole.result.from(row, column),
              std::min(band_rows, whole.rows - row), std::min(code.width, whole.columns - column),
              whole.summed});
    if (worker != 0) raised |= take_float_flags();
  };
  if (threads > 1) {
    ThreadPool::shared().run(stack * bands * panels, threads, run);
  } else {
    for (int64_t task = 0; task < stack * bands * panels; ++task) run(task, 0);
  }
  return raised | take_float_flags();
}

}  // namespace jitscope
