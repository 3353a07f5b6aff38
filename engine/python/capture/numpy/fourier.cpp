#include "engine/python/capture/numpy/fourier.h"

#include <algorithm>
#include <array>

#include "engine/python/api/imports.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/numpy/parameters.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/routines/fft_call.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// Its name is "numpy.fft.", "i" or not, "r" or not, "fft", and "2", "n" or nothing.
struct FftName {
  bool is_inverse = false;
  bool is_real = false;
  std::string_view ending;
};

std::optional<FftName> parse_fft_name(std::string_view name) {
  const auto takes = [&](std::string_view start) {
    const bool is_there = name.starts_with(start);
    if (is_there) name.remove_prefix(start.size());
    return is_there;
  };
  if (!takes("numpy.fft.")) return std::nullopt;
  FftName parsed{.is_inverse = takes("i"), .is_real = takes("r")};
  if (!takes("fft") || name.size() > 1) return std::nullopt;
  parsed.ending = name;
  return parsed;
}

LibraryFunction fft_loop(const char* gufunc, DType from, DType to) {
  const py::object found = import_module("numpy.fft._pocketfft_umath").attr(gufunc);
  return find_loop(*reinterpret_cast<PyUFuncObject*>(found.ptr()),
                   {type_number_of(from), NPY_DOUBLE, type_number_of(to)});
}

bool may_share_rows() {
  // No initialiser that imports: another thread could wait for it while holding the interpreter lock.
  static std::optional<bool> may;
  if (!may) {
    may = !is_numpy_newer_than_known() &&
          transforms_rows_alike(fft_loop("fft", DType::complex128, DType::complex128));
  }
  return *may;
}

/// `transform` says all but which loops.
ValueId transform_axis(Builder& builder, const std::string& name, ValueId array, const FftName& kind,
                       Transform transform, const Size& points) {
  const DType from = kind.is_real && !kind.is_inverse ? DType::float64 : DType::complex128;
  const DType to = kind.is_real && kind.is_inverse ? DType::float64 : DType::complex128;
  const Reason failure(Why::call_declined, name);
  builder.check(builder.compare(Primitive::less, 0, points), failure);
  Sizes shape = builder.shape(array);
  shape[transform.axis] = builder.assume(points, {1, 0x1p48L});
  if (from == DType::float64) {
    transform.even = fft_loop("rfft_n_even", from, to);
    transform.odd = fft_loop("rfft_n_odd", from, to);
    const Size half = points.is_constant()
                          ? Size(points.value() / 2)
                          : builder.size_of(builder.scalar(Primitive::shift_right,
                                                           {builder.integer(points), builder.integer(1)}));
    shape[transform.axis] = builder.assume(half, {0, 0x1p47L}) + 1;
  } else {
    const char* complex_loop = kind.is_inverse ? "ifft" : "fft";
    transform.even = transform.odd = fft_loop(kind.is_real ? "irfft" : complex_loop, from, to);
  }
  const ValueId result =
      builder.allocate(to, shape, order_like(builder.layout(array), item_bytes(builder.dtype(array))));
  builder.call_routine(fft_call(name, transform), {builder.cast(array, from), builder.integer(points)},
                       {result}, failure);
  return result;
}

std::optional<Transform::Divisor> divisor_of(Parameters& parameters, bool is_inverse) {
  using enum Transform::Divisor;
  const std::string norm = parameters.optional("norm") == nullptr ? "backward" : parameters.text("norm", "");
  if (norm == "ortho") return root;
  if (norm != "backward" && norm != "forward") return std::nullopt;
  return (norm == "backward") == is_inverse ? points : none;
}

/// Empty where NumPy would warn or raise.
Axes transformed_axes(Tracer& tracer, Parameters& parameters, const FftName& kind, size_t rank) {
  if (kind.ending.empty()) return {normalised_axis(parameters.integer("axis", -1), rank)};
  if (Var axes = parameters.optional("axes")) {
    return tracer.as<var::Sequence>(axes) == nullptr ? Axes() : to_axes(tracer, axes, rank);
  }
  if (kind.ending == "2" && parameters.given("axes") == nullptr) return {normalised_axis(-2, rank), rank - 1};
  return parameters.optional("s") == nullptr ? c_order(rank) : Axes();
}

}  // namespace

Var call_fft_loops(Tracer& tracer, const std::string& name, const Arguments& arguments) {
  const std::optional<FftName> kind = parse_fft_name(name);
  if (!kind || !may_share_rows()) return nullptr;
  Builder& builder = tracer.builder;
  const bool has_one_axis = kind->ending.empty();
  Parameters parameters(tracer, name, has_one_axis ? "a n axis norm" : "a s axes norm", arguments);
  ValueId array = to_viewable_array(tracer, parameters.required("a"));
  const DType dtype = builder.dtype(array);
  const bool is_double = dtype == DType::float64 || dtype == DType::int64 ||
                         (dtype == DType::complex128 && (!kind->is_real || kind->is_inverse));
  const Axes axes = transformed_axes(tracer, parameters, *kind, builder.rank(array));
  const std::optional<Transform::Divisor> divisor = divisor_of(parameters, kind->is_inverse);
  // Releases differ in the order of a real transform's other axes.
  if (!is_double || !divisor || axes.empty() || (kind->is_real && axes.size() > 2) ||
      product(builder.shape(array)) == 0) {
    return nullptr;
  }

  Sizes points;
  for (const size_t axis : axes) points.push_back(builder.shape(array)[axis]);
  if (kind->is_real && kind->is_inverse) points.back() = (points.back() - 1) * 2;
  if (Var given = parameters.optional(has_one_axis ? "n" : "s")) {
    if ((tracer.as<var::Sequence>(given) == nullptr) != has_one_axis) return nullptr;
    points = to_sizes(tracer, given, "a number of points");
    if (points.size() != axes.size()) return nullptr;
  }

  // The last axis is the real one, and only an inverse real transform does not begin with it.
  for (size_t step = 0; step < axes.size(); ++step) {
    const size_t next = kind->is_real && kind->is_inverse ? step : axes.size() - 1 - step;
    array = transform_axis(builder, name, array, {kind->is_inverse, kind->is_real && next + 1 == axes.size()},
                           {.axis = axes[next], .divisor = *divisor}, points[next]);
  }
  return tracer.array(array);
}

}  // namespace jitscope::python
