#include "engine/python/routines/fft_call.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <complex>
#include <vector>

#include "engine/core/float_flags.h"
#include "engine/python/routines/sharing.h"

namespace jitscope::python {
namespace {

constexpr size_t input = 0;
constexpr size_t points = 1;
constexpr size_t output = 2;

/// Where the rows of an operand lie.
struct Rows {
  char* start = nullptr;
  int64_t row_stride = 0;
  int64_t items = 0;
  int64_t item_stride = 0;
};

void transform_rows(const LibraryFunction& function, const Rows& from, const Rows& to, int64_t rows,
                    double factor) {
  std::array<char*, 3> data{from.start, reinterpret_cast<char*>(&factor), to.start};
  const std::array<intptr_t, 3> counts{rows, from.items, to.items};
  const std::array<intptr_t, 5> strides{from.row_stride, 0, to.row_stride, from.item_stride, to.item_stride};
  function.loop(data.data(), counts.data(), strides.data(), function.data);
}

class FftCall final : public Routine {
 public:
  FftCall(std::string its_name, const Transform& transform)
      : Routine(std::move(its_name), Effect::none), transform_(transform) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    if (call.count(input) == 0 || call.item<int64_t>(points) < 1) return false;
    constexpr int64_t rows_per_vector = 4;
    const int64_t rows = call.count(input) / call.extent(input, transform_.axis);
    std::atomic<bool> has_failed = false;
    share_numpy_loop(call, rows, rows < 4 * rows_per_vector ? 1 : rows_per_vector, estimated_ns(call),
                     [&](int64_t begin, int64_t end) {
                       if (!run_rows(call, begin, end)) has_failed = true;
                     });
    if (has_failed) drop_loop_error(call);
    return !has_failed;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    constexpr double ns_per_item = 6;
    return ns_per_item * static_cast<double>(std::max(call.count(input), call.count(output)));
  }
  [[nodiscard]] bool yields() const override { return true; }

 private:
  /// Of the other axes, the one along which rows lie closest. The transform's own if there is none.
  [[nodiscard]] size_t batch_axis(const RoutineCall& call) const {
    size_t best = transform_.axis;
    for (size_t axis = 0; axis < call.rank(output); ++axis) {
      if (axis == transform_.axis || call.extent(output, axis) == 1) continue;
      if (best == transform_.axis || call.stride(output, axis) < call.stride(output, best)) best = axis;
    }
    return best;
  }

  /// From that row on, counting along the batch axis first.
  [[nodiscard]] Rows rows_of(const RoutineCall& call, size_t operand, size_t batch, int64_t row) const {
    Rows rows{call.data(operand), call.stride(operand, batch), call.extent(operand, transform_.axis),
              call.stride(operand, transform_.axis)};
    const auto step_along = [&](size_t axis) {
      if (axis == transform_.axis) return;
      rows.start += row % call.extent(operand, axis) * call.stride(operand, axis);
      row /= call.extent(operand, axis);
    };
    step_along(batch);
    for (size_t axis = call.rank(operand); axis-- > 0;) {
      if (axis != batch) step_along(axis);
    }
    return rows;
  }

  [[nodiscard]] bool run_rows(const RoutineCall& call, int64_t begin, int64_t end) const {
    const auto count = call.item<int64_t>(points);
    double divisor = transform_.divisor == Transform::Divisor::none ? 1 : static_cast<double>(count);
    if (transform_.divisor == Transform::Divisor::root) divisor = std::sqrt(divisor);
    const size_t batch = batch_axis(call);
    const int64_t rows_per_batch = batch == transform_.axis ? 1 : call.extent(output, batch);
    take_float_flags();
    errno = 0;
    while (begin < end) {
      const int64_t rows = std::min(end - begin, rows_per_batch - begin % rows_per_batch);
      transform_rows(count % 2 == 0 ? transform_.even : transform_.odd, rows_of(call, input, batch, begin),
                     rows_of(call, output, batch, begin), rows, 1 / divisor);
      begin += rows;
    }
    return errno != ENOMEM && (take_float_flags() & ~FE_UNDERFLOW) == 0;
  }

  Transform transform_;
};

}  // namespace

std::shared_ptr<const Routine> fft_call(std::string name, const Transform& transform) {
  return std::make_shared<FftCall>(std::move(name), transform);
}

bool transforms_rows_alike(const LibraryFunction& loop) {
  using Item = std::complex<double>;
  constexpr int64_t rows = 16;
  constexpr int64_t items = 60;
  constexpr int64_t bytes = sizeof(Item);
  std::vector<Item> given(rows * items);
  for (size_t next = 0; next < given.size(); ++next) {
    given[next] = std::polar(1.0, static_cast<double>(next * next));
  }
  const auto transformed = [&](int64_t at_once) {
    std::vector<Item> results(given.size());
    for (int64_t row = 0; row < rows; row += at_once) {
      transform_rows(loop, {reinterpret_cast<char*>(&given[row * items]), items * bytes, items, bytes},
                     {reinterpret_cast<char*>(&results[row * items]), items * bytes, items, bytes}, at_once,
                     1);
    }
    return results;
  };
  return transformed(1) == transformed(rows);
}

}  // namespace jitscope::python
