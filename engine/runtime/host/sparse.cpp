#include "engine/runtime/host/sparse.h"

#include <algorithm>
#include <atomic>

#include "engine/core/errors.h"
#include "engine/core/float_flags.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope {
namespace {

constexpr int64_t stretches_per_thread = 8;

/// std::complex repairs infinite products, which SciPy does not.
template <class Real>
struct PlainComplex {
  Real real;
  Real imaginary;

  void operator+=(const PlainComplex& other) {
    real += other.real;
    imaginary += other.imaginary;
  }
  PlainComplex operator*(const PlainComplex& other) const {
    return {real * other.real - imaginary * other.imaginary, real * other.imaginary + imaginary * other.real};
  }
};

/// Whatever gives a bool gives false at an index that is out of range.
template <class Item, class Index>
class SparseAdder {
 public:
  SparseAdder(const Statement& statement, char* const* buffers)
      : how_(statement.sparse),
        count_(statement.extents[sparse_count].evaluate(buffers)),
        height_(statement.extents[sparse_height].evaluate(buffers)),
        width_(statement.extents[sparse_width].evaluate(buffers)),
        columns_(how_.multiplies ? statement.extents[sparse_factor_height].evaluate(buffers) : width_),
        row_bytes_(statement.result.strides[sparse_height].evaluate(buffers)),
        result_(start_of<char>(statement.result, buffers)),
        values_(start_of<Item>(statement.operands[0].access, buffers)),
        rows_(start_of<Index>(statement.operands[1].access, buffers)),
        places_(
            start_of<Index>(statement.operands[how_.format == SparseFormat::rows ? 1 : 2].access, buffers)),
        factor_(start_of<Item>(statement.operands.back().access, buffers)) {}

  [[nodiscard]] bool run(int threads) const {
    if (how_.format != SparseFormat::csr) return how_.format == SparseFormat::coo ? add_items() : add_rows();
    if (threads == 1) return add_compressed(0, height_);
    const int64_t stretches = std::min(height_, threads * stretches_per_thread);
    std::atomic<bool> is_valid = true;
    ThreadPool::shared().run(stretches, threads, [&](int64_t stretch, int /*worker*/) {
      if (!add_compressed(stretch * height_ / stretches, (stretch + 1) * height_ / stretches)) {
        is_valid = false;
      }
      take_float_flags();
    });
    return is_valid;
  }

 private:
  template <class T>
  static T* start_of(const Access& access, char* const* buffers) {
    return reinterpret_cast<T*>(buffers[access.buffer] + access.offset.evaluate(buffers));
  }
  static bool is_below(int64_t index, int64_t extent) {
    return static_cast<uint64_t>(index) < static_cast<uint64_t>(extent);
  }
  [[nodiscard]] Item* row_at(int64_t row) const {
    return reinterpret_cast<Item*>(result_ + row * row_bytes_);
  }

  bool add_item(Item* __restrict row, int64_t position) const {
    const int64_t column = places_[position];
    if (!is_below(column, columns_)) return false;
    const Item value = values_[position];
    if (!how_.multiplies) {
      row[column] += value;
      return true;
    }
    const Item* __restrict factors = factor_ + column * width_;
    for (int64_t along = 0; along < width_; ++along) row[along] += value * factors[along];
    return true;
  }

  /// With one column, the sum stays in a register.
  bool add_dot_product(Item& result, int64_t begin, int64_t end) const {
    Item sum = result;
    for (int64_t position = begin; position < end; ++position) {
      const int64_t column = places_[position];
      if (!is_below(column, columns_)) return false;
      sum += values_[position] * factor_[column];
    }
    result = sum;
    return true;
  }

  [[nodiscard]] bool add_compressed(int64_t first_row, int64_t end_row) const {
    const bool is_vector = how_.multiplies && width_ == 1;
    for (int64_t row = first_row; row < end_row; ++row) {
      const int64_t begin = rows_[row];
      const int64_t end = rows_[row + 1];
      if (begin < 0 || end > count_ || (is_vector && !add_dot_product(*row_at(row), begin, end))) {
        return false;
      }
      for (int64_t position = begin; position < end && !is_vector; ++position) {
        if (!add_item(row_at(row), position)) return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool add_items() const {
    const bool is_vector = how_.multiplies && width_ == 1;
    for (int64_t position = 0; position < count_; ++position) {
      const int64_t row = rows_[position];
      if (!is_below(row, height_)) return false;
      if (!(is_vector ? add_dot_product(*row_at(row), position, position + 1)
                      : add_item(row_at(row), position))) {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] bool add_rows() const {
    for (int64_t position = 0; position < count_; ++position) {
      const int64_t index = rows_[position];
      if (!is_below(index, height_)) return false;
      Item* __restrict row = row_at(index);
      const Item* __restrict added = values_ + position * width_;
      for (int64_t along = 0; along < width_; ++along) row[along] += added[along];
    }
    return true;
  }

  op::AddSparse how_;
  int64_t count_;
  int64_t height_;
  int64_t width_;
  int64_t columns_;
  int64_t row_bytes_;
  char* result_;
  const Item* values_;
  /// Where each row starts, or the row of each value.
  const Index* rows_;
  /// The column of each value.
  const Index* places_;
  const Item* factor_;
};

template <class Item>
bool add_as(const Statement& statement, char* const* buffers, int threads) {
  return statement.operands[1].access.dtype == DType::int32
             ? SparseAdder<Item, int32_t>(statement, buffers).run(threads)
             : SparseAdder<Item, int64_t>(statement, buffers).run(threads);
}

bool add_in_own_dtype(const Statement& statement, char* const* buffers, int threads) {
  switch (statement.result.dtype) {
    case DType::float32: return add_as<float>(statement, buffers, threads);
    case DType::float64: return add_as<double>(statement, buffers, threads);
    case DType::complex64: return add_as<PlainComplex<float>>(statement, buffers, threads);
    case DType::complex128: return add_as<PlainComplex<double>>(statement, buffers, threads);
    // Unsigned arithmetic wraps, and gives the same bits.
    case DType::int32:
    case DType::uint32: return add_as<uint32_t>(statement, buffers, threads);
    case DType::int64:
    case DType::uint64: return add_as<uint64_t>(statement, buffers, threads);
    default: throw InternalError("a sparse op has a dtype with no kernel");
  }
}

}  // namespace

double estimate_sparse_ns(const Statement& statement, char* const* buffers) {
  constexpr double ns_per_value = 1;
  constexpr double ns_per_further_item = 0.3;
  const bool takes_whole_rows = statement.sparse.multiplies || statement.sparse.format == SparseFormat::rows;
  const int64_t further_items = takes_whole_rows ? statement.extents[sparse_width].evaluate(buffers) - 1 : 0;
  return static_cast<double>(statement.extents[sparse_count].evaluate(buffers)) *
         (ns_per_value + ns_per_further_item * static_cast<double>(further_items));
}

void run_sparse(const Statement& statement, char* const* buffers, int threads) {
  if (!add_in_own_dtype(statement, buffers, threads)) {
    throw UserError("a sparse array has an index outside its shape; build it again from valid indices");
  }
}

}  // namespace jitscope
