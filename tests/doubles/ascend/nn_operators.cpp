// The operators of libopapi_nn.so.

#include <utility>

#include "tests/doubles/ascend/descriptors.h"

namespace cann_double {
namespace {

/// With `rounds_to_half`, float32 loses digits first, as under every cubeMathType but KEEP_DTYPE.
void multiply(const Array& x, const Array& y, const Array& out, bool rounds_to_half) {
  const int64_t rows = out.shape[out.shape.size() - 2];
  const int64_t columns = out.shape.back();
  const int64_t summed = x.shape.back();
  const Shape batch(out.shape.begin(), out.shape.end() - 2);
  const auto matrices = [&](const Array& array, int64_t height, int64_t width) {
    Shape shape = batch;
    shape.insert(shape.end(), {height, width});
    std::vector<double> numbers = read_all<double>(array, shape);
    if (rounds_to_half) {
      for (double& number : numbers) number = converted<double>(converted<Half>(number));
    }
    return numbers;
  };
  const std::vector<double> left = matrices(x, rows, summed);
  const std::vector<double> right = matrices(y, summed, columns);
  std::vector<double> totals(count_of(out.shape));
  for (int64_t row = 0; row < count_of(batch) * rows; ++row) {
    double* total = totals.data() + row * columns;
    for (int64_t term = 0; term < summed; ++term) {
      const double factor = left[row * summed + term];
      const double* line = right.data() + (row / rows * summed + term) * columns;
      for (int64_t column = 0; column < columns; ++column) total[column] += factor * line[column];
    }
  }
  write_all(out, std::move(totals));
}

void matmul(Plan& plan, Tensor self, Tensor other, Tensor out, int8_t math_type) {
  constexpr Types accepted = set_of(f16, f32);
  constexpr size_t most_axes = 6;
  constexpr int8_t keep_dtype = 0;
  const Array x = plan.input(self, accepted);
  const Array y = plan.input(other, accepted);
  if (chip() == Chip::edge_310b || (chip() != Chip::modern && x.type == f32 && math_type == keep_dtype)) {
    fail(bad_dtype_or_shape, "this chip has no such product");
  }
  for (const Array* array : {&x, &y}) {
    require(array->shape.size() >= 2 && array->shape.size() <= most_axes, bad_dtype_or_shape,
            "the double multiplies arrays of 2 to 6 axes");
  }
  require(x.shape.back() == y.shape[y.shape.size() - 2], bad_dtype_or_shape, "the summed axes differ");
  Shape shape = broadcast({x.shape.begin(), x.shape.end() - 2}, {y.shape.begin(), y.shape.end() - 2});
  shape.insert(shape.end(), {x.shape[x.shape.size() - 2], y.shape.back()});
  const Array result = plan.output(out, accepted, shape);
  plan.compute = [=] { multiply(x, y, result, math_type != keep_dtype); };
}

void take(Plan& plan, Tensor self, Tensor index, Tensor out) {
  const Array x = plan.input(self, every_type);
  const Array places = plan.input(index, set_of(i32, i64));
  const Array result = plan.output(out, set_of(x.type), places.shape);
  require(x.shape.size() == 1, bad_dtype_or_shape, "the double takes only from a flat array");
  plan.may_overlap = true;
  plan.compute = [=] {
    const int64_t bytes = bytes_of(x.type);
    Walk targets(result, result.shape);
    for (const int64_t place : read_all<int64_t>(places, places.shape)) {
      require(place >= 0 && place < x.shape[0], core_fault, "an index is out of bounds");
      std::memmove(targets.next(), x.first() + place * x.strides[0] * bytes, bytes);
    }
  };
}

}  // namespace

OPERATOR(Matmul, (Tensor self, Tensor other, Tensor out, int8_t math_type),
         matmul(plan, self, other, out, math_type))
OPERATOR(Take, (Tensor self, Tensor index, Tensor out), take(plan, self, index, out))

}  // namespace cann_double
