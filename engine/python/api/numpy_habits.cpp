#include "engine/python/api/numpy_habits.h"

#include <pybind11/eval.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include "engine/core/pairwise_sum.h"
#include "engine/ops/sum_order.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {
namespace {

/// The same numbers in every run, all of whose bits are in use.
template <class Real>
std::vector<Real> samples(size_t count) {
  std::mt19937_64 bits(count);
  std::vector<Real> items(count);
  for (Real& item : items) item = static_cast<Real>(std::ldexp(static_cast<int64_t>(bits()), -63));
  return items;
}

py::object view_of(void* items, DType dtype, std::vector<npy_intp> shape, std::vector<npy_intp> strides) {
  return owned(PyArray_New(&PyArray_Type, static_cast<int>(shape.size()), shape.data(), type_number_of(dtype),
                           strides.data(), items, 0, NPY_ARRAY_ALIGNED, nullptr));
}

double sum_in_runs(std::span<const double> items, int64_t run_items) {
  double total = 0;
  for (int64_t first = 0; first < std::ssize(items); first += run_items) {
    pairwise::routines_for(DType::float64)
        .add_run(&total, &items[first], std::min(run_items, std::ssize(items) - first));
  }
  return total;
}

SumCuts try_sums() {
  constexpr int64_t rows = 100;
  constexpr int64_t columns = 200;
  constexpr int64_t taken = 150;
  constexpr int64_t bytes = sizeof(double);
  std::vector<double> items = samples<double>(rows * columns);
  std::vector<double> part;
  for (int64_t row = 0; row < rows; ++row) {
    std::copy_n(&items[row * columns], taken, std::back_inserter(part));
  }
  const auto numpy_sum = [&](int64_t width) {
    const py::object array = view_of(items.data(), DType::float64, {rows, width}, {columns * bytes, bytes});
    return numpy().core.attr("add").attr("reduce")(array, py::none()).cast<double>();
  };
  const std::pair found(numpy_sum(columns), numpy_sum(taken));
  if (found == std::pair(sum_in_runs(items, ops::buffer_items), sum_in_runs(part, ops::buffer_items))) {
    return SumCuts::every_buffer;
  }
  const std::pair in_rows(sum_in_runs(items, rows * columns),
                          sum_in_runs(part, ops::buffer_items / taken * taken));
  return found == in_rows ? SumCuts::where_buffered : SumCuts::unknown;
}

template <class Real>
bool try_complex_loops(DType dtype) {
  using Complex = std::complex<Real>;
  constexpr npy_intp count = 64;
  std::vector<Real> parts = samples<Real>(4 * count);
  auto* left = reinterpret_cast<Complex*>(parts.data());
  Complex* right = left + count;
  const auto array = [&](Complex* items) { return view_of(items, dtype, {count}, {sizeof(Complex)}); };
  const py::object products = numpy().core.attr("multiply")(array(left), array(right));
  const py::object sizes = numpy().core.attr("absolute")(array(left));
  for (npy_intp index = 0; index < count; ++index) {
    const Complex x = left[index];
    const Complex y = right[index];
    const Complex product(std::fma(x.real(), y.real(), -(x.imag() * y.imag())),
                          std::fma(x.real(), y.imag(), x.imag() * y.real()));
    const auto [smaller, larger] = std::minmax({std::abs(x.real()), std::abs(x.imag())});
    const Real size = std::sqrt(std::fma(smaller / larger, smaller / larger, Real{1})) * larger;
    if (static_cast<Complex*>(PyArray_DATA(as_array(products)))[index] != product ||
        static_cast<Real*>(PyArray_DATA(as_array(sizes)))[index] != size) {
      return false;
    }
  }
  return true;
}

/// NumPy reuses only the temporaries of Python code.
bool holds(const char* expression) {
  py::dict names;
  names["zeros"] = numpy().core.attr("zeros");
  names["made"] = py::list();
  return py::bool_(py::eval(expression, names));
}

/// No static's guard is held during `probe`, which may let another thread run.
template <auto probe>
bool once() {
  static std::optional<bool> answer;
  if (!answer) answer = probe();
  return *answer;
}

}  // namespace

SumCuts sum_cuts_of_numpy() {
  // `np.setbufsize` may have been the cause of an unknown order, so that answer is not kept.
  static SumCuts cuts = SumCuts::unknown;
  if (cuts == SumCuts::unknown) cuts = try_sums();
  return cuts;
}

bool has_usual_complex_loops() {
  return once<[] {
    return try_complex_loops<float>(DType::complex64) && try_complex_loops<double>(DType::complex128);
  }>();
}

bool reuses_temporaries() {
  return once<[] {
    return holds("(zeros((256, 256), order='F') + zeros((256, 256))).flags.f_contiguous");
  }>();
}

bool reuses_temporaries_after_scalars() {
  return once<[] {
    return holds(
        "id(zeros(1)[0] * (made.append(zeros(65536)) or (was := id(made[0])) and made.pop())) == was");
  }>();
}

}  // namespace jitscope::python
