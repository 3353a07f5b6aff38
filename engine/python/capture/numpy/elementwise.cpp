#include "engine/python/capture/numpy/elementwise.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/ops/arrangement.h"
#include "engine/ops/reductions.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;
using P = Primitive;

constexpr double infinity = std::numeric_limits<double>::infinity();

Var round(Tracer& tracer, Parameters& parameters) {
  // Up to here a power of ten is exact, however it is computed.
  constexpr int64_t most_decimals = 22;
  Builder& builder = tracer.builder;
  const ValueId array = to_array(tracer, parameters.required("a"));
  const int64_t decimals = parameters.integer("decimals", 0);
  if (!is_float(builder.dtype(array)) || decimals < -most_decimals || decimals > most_decimals) {
    throw Unsupported(Why::round_operands);
  }
  if (decimals == 0) return with_ufunc(tracer, "rint", {{tracer.array(array)}});
  Var scale = tracer.constant(py::float_(std::pow(10.0, static_cast<double>(std::abs(decimals)))));
  Var whole = with_ufunc(
      tracer, "rint",
      {{with_ufunc(tracer, decimals > 0 ? "multiply" : "divide", {{tracer.array(array), scale}})}});
  const ValueId rounded =
      to_array(tracer, with_ufunc(tracer, decimals > 0 ? "divide" : "multiply", {{whole, scale}}));
  return tracer.array_or_scalar(ops::copy_in_order(builder, rounded, ops::order_named(builder, 'A', array)));
}

double finite_number(Tracer& tracer, Var variable, const char* role) {
  const py::object value = weak_scalar(tracer, variable) ? tracer.known_value(variable) : py::object();
  if (!value || PyComplex_CheckExact(value.ptr()) || !std::isfinite(py::float_(value).cast<double>())) {
    throw Unsupported(Why::not_finite_number, role);
  }
  return py::float_(value).cast<double>();
}

Var closeness(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const auto op = [&](const char* name, const Vars& inputs) { return with_ufunc(tracer, name, {inputs}); };
  const auto number = [&](double value) { return tracer.constant(py::float_(value)); };
  const auto tolerance = [&](const char* name, double by_default) {
    Var given = parameters.given(name);
    return given == nullptr ? by_default : finite_number(tracer, given, name);
  };
  const double relative = tolerance("rtol", 1e-5);
  const double absolute = tolerance("atol", 1e-8);
  const bool equal_nan = parameters.flag("equal_nan", false);
  Var x = parameters.required("a");
  Var y = parameters.required("b");
  if (weak_scalar(tracer, y)) {
    const double target = finite_number(tracer, y, "b");
    Var gap = op("absolute", {op("subtract", {x, number(target)})});
    return op("bitwise_or", {op("less_equal", {gap, number(absolute + relative * std::abs(target))}),
                             op("equal", {x, number(target)})});
  }

  ValueId targets = to_array(tracer, y);
  if (!is_inexact(builder.dtype(targets))) targets = builder.cast(targets, DType::float64);
  y = tracer.array(targets);
  Var is_finite = op("isfinite", {y});
  // NumPy silences the invalid values that infinite targets give; with zeros for them there are none.
  Var finite = tracer.array(
      ops::where(builder, to_array(tracer, is_finite), targets, builder.number(builder.dtype(targets), 0)));
  Var gap = op("absolute", {op("subtract", {x, finite})});
  Var allowed = op("add", {number(absolute), op("multiply", {number(relative), op("absolute", {finite})})});
  Var close = op("bitwise_or",
                 {op("bitwise_and", {op("less_equal", {gap, allowed}), is_finite}), op("equal", {x, y})});
  if (!equal_nan) return close;
  const ValueId model = to_array(tracer, close);
  const ValueId either =
      to_array(tracer, op("bitwise_or", {close, op("bitwise_and", {op("isnan", {x}), op("isnan", {y})})}));
  return tracer.array_or_scalar(builder.copy(either, builder.layout(model)));
}

Var isclose(Tracer& tracer, Parameters& parameters) {
  Var close = closeness(tracer, parameters);
  const auto* array = tracer.as<var::Array>(close);
  return array == nullptr || array->is_scalar ? close
                                              : tracer.array(without_ownership(tracer.builder, array->id));
}

Var allclose(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId close = to_array(tracer, closeness(tracer, parameters));
  const ValueId all =
      ops::reduce(builder, Reduction::product,
                  {.array = close, .axes = c_order(builder.rank(close)), .dtype = DType::boolean});
  return python_number(tracer, all);
}

double largest_finite(DType dtype) {
  constexpr double largest_half = 65504;
  if (dtype == DType::float16) return largest_half;
  return dtype == DType::float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

Var nan_to_num(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_array(tracer, parameters.required("x"));
  const DType part = part_dtype(builder.dtype(array));
  const auto substitute = [&](Var given, double by_default) {
    if (given == nullptr) return builder.number(part, by_default);
    if (!weak_scalar(tracer, given)) throw Unsupported(Why::nan_to_num_substitute);
    return to_array(tracer, given, part);
  };
  const auto mended = [&](ValueId items) {
    const auto is = [&](double value) { return builder.map(P::equal, {items, builder.number(part, value)}); };
    ValueId result = builder.map(
        P::select, {builder.map(P::equal, {items, items}), items, substitute(parameters.given("nan"), 0)});
    result = builder.map(
        P::select, {is(infinity), substitute(parameters.optional("posinf"), largest_finite(part)), result});
    return builder.map(
        P::select, {is(-infinity), substitute(parameters.optional("neginf"), -largest_finite(part)), result});
  };
  ValueId result = array;
  if (is_complex(builder.dtype(array))) {
    result = builder.map(P::make_complex, {mended(builder.map(P::real_part, {array})),
                                           mended(builder.map(P::imaginary_part, {array}))});
  } else if (is_float(part)) {
    result = mended(array);
  }
  return tracer.array_or_scalar(ops::copy_in_order(builder, result, ops::order_named(builder, 'K', array)));
}

template <bool is_imaginary>
Var part(Tracer& tracer, Parameters& parameters) {
  Var value = parameters.required("val");
  if (tracer.as<var::Array>(value) == nullptr) refuse_operand(tracer, value);
  return load_array_attribute(tracer, value, is_imaginary ? "imag" : "real");
}

Var conjugate(Tracer& tracer, Parameters& parameters) {
  Var array = parameters.required("a");
  return is_complex(tracer.builder.dtype(to_array(tracer, array)))
             ? with_ufunc(tracer, "conjugate", {{array}})
             : array;
}

Var angle(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_array(tracer, parameters.required("z"));
  Vars parts{tracer.constant(py::int_(0)), tracer.array(array)};
  if (is_complex(builder.dtype(array))) {
    parts = {load_array_attribute(tracer, parts[1], "imag"), load_array_attribute(tracer, parts[1], "real")};
  }
  Var radians = with_ufunc(tracer, "arctan2", {parts});
  if (!parameters.flag("deg", false)) return radians;
  return with_ufunc(tracer, "multiply", {{radians, tracer.constant(py::float_(180 / std::numbers::pi))}});
}

constexpr auto elementwise_table = std::to_array<NumpyFunction>({
    {"round", F::both, "a / decimals", round, {Role::rounds}},
    {"around", F::function, "a / decimals", round, {Role::rounds}},
    {"isclose", F::function, "a b rtol atol equal_nan", isclose, {Role::exact, 2}},
    {"allclose", F::function, "a b rtol atol equal_nan", allclose, {Role::exact, 2}},
    {"nan_to_num", F::function, "x * nan posinf neginf", nan_to_num, {Role::exact}},
    {"real", F::function, "val", part<false>, {Role::structural}},
    {"imag", F::function, "val", part<true>, {Role::structural}},
    {"conj", F::method, "a /", conjugate, {Role::exact}},
    {"conjugate", F::method, "a /", conjugate, {Role::exact}},
    {"angle", F::function, "z deg", angle, {Role::exact}},
});

}  // namespace

std::span<const NumpyFunction> numpy_elementwise() { return elementwise_table; }

}  // namespace jitscope::python
