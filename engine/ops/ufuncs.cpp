#include "engine/ops/ufuncs.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numbers>
#include <string>

#include "engine/core/errors.h"
#include "engine/ops/arrangement.h"
#include "engine/ops/numpy_loops.h"
#include "engine/ops/quick_math.h"
#include "engine/reasons/why.h"

namespace jitscope::ops {
namespace {

using P = Primitive;
using Lowered = std::optional<ValueId>;

/// What a row's lowering works with: operands that share `dtype`.
struct Lowering {
  Builder& builder;
  const UfuncCall& call;
  Values operands;
  DType dtype;

  ValueId operator[](size_t position) const { return operands[position]; }
  template <class... Operands>
  ValueId operator()(Primitive primitive, Operands... values) const {
    return builder.map(primitive, {values...});
  }
  [[nodiscard]] ValueId number(double value) const { return builder.number(dtype, value); }
  [[nodiscard]] ValueId truth(size_t position) const {
    return builder.cast(operands[position], DType::boolean);
  }
  [[nodiscard]] bool reports_overflow() const { return call.on_scalars && is_integer(dtype); }
  [[nodiscard]] bool is_exact() const { return builder.math == Math::exact; }
  [[nodiscard]] ValueId library(std::string_view math_name) const {
    if (call.numpy_loop.loop == nullptr) {
      throw Unsupported(Why::no_loop_to_borrow, call.name);
    }
    LibraryFunction function = call.numpy_loop;
    function.math_name = math_name;
    // Scalar math takes none of a loop's shortcuts.
    function.lone_operands = call.on_scalars ? 0 : lone_operands_of(builder, call);
    function.must_use_loop = is_exact();
    if (function.must_use_loop && !math_name.empty()) require_usual_strides(builder, call);
    if (function.must_use_loop && dtype == DType::float64 && builder.rank(operands[0]) > 0) {
      function = quicker_loop(function).value_or(function);
    }
    return builder.call(function, operands, call.output_dtype);
  }
};

using X = const Lowering&;

template <Primitive primitive>
Lowered direct(X x) {
  return x.builder.map(primitive, x.operands);
}

/// `x[low] < x[1 - low]`, or `<=`.
template <Primitive primitive, size_t low>
Lowered ordered(X x) {
  if (!is_complex(x.dtype)) return x(primitive, x[low], x[1 - low]);
  if (!x.call.on_scalars) return std::nullopt;
  // Unlike the loop, scalar math lets the real parts decide even where an imaginary one is NaN.
  const auto compare = [&](Primitive comparison, Primitive part) {
    const ValueId left = x(part, x[low]);
    return x(comparison, left, x(part, x[1 - low]));
  };
  const std::array outcomes{compare(P::equal, P::real_part), compare(primitive, P::imaginary_part),
                            compare(primitive, P::real_part)};
  return x(P::select, outcomes[0], outcomes[1], outcomes[2]);
}

template <Primitive primitive>
Lowered logical(X x) {
  const ValueId left = x.truth(0);
  return x(primitive, left, x.truth(1));
}

template <Reduction reduction>
Lowered combine(X x) {
  return x(combiner_of(reduction, x.dtype), x[0], x[1]);
}

template <Primitive primitive>
Lowered rounding(X x) {
  return is_float(x.dtype) ? x(primitive, x[0]) : x[0];
}

Lowered add(X x) { return x.reports_overflow() ? direct<P::checked_add>(x) : combine<Reduction::sum>(x); }

Lowered subtract(X x) { return x(x.reports_overflow() ? P::checked_subtract : P::subtract, x[0], x[1]); }

/// Scalar math rounds each product, where the primitive may fuse them as NumPy's loops do.
ValueId multiply_complex_scalars(X x) {
  const auto term = [&](Primitive of_left, Primitive of_right) {
    const ValueId left = x(of_left, x[0]);
    return x(P::multiply, left, x(of_right, x[1]));
  };
  const std::array terms{term(P::real_part, P::real_part), term(P::imaginary_part, P::imaginary_part),
                         term(P::real_part, P::imaginary_part), term(P::imaginary_part, P::real_part)};
  const ValueId real = x(P::subtract, terms[0], terms[1]);
  return x(P::make_complex, real, x(P::add, terms[2], terms[3]));
}

/// For a product or magnitude, whether NumPy's loop may round otherwise than the primitive.
bool needs_complex_loop(X x) {
  if (!x.is_exact() || !is_complex(x.dtype)) return false;
  require_usual_strides(x.builder, x.call);
  return !x.call.has_usual_complex_loops || x.call.numpy_loop.lone_operands != 0;
}

Lowered square(X x) { return needs_complex_loop(x) ? Lowered() : x(P::multiply, x[0], x[0]); }

Lowered multiply(X x) {
  if (x.call.on_scalars && is_complex(x.dtype)) return multiply_complex_scalars(x);
  if (needs_complex_loop(x)) return std::nullopt;
  return x.reports_overflow() ? direct<P::checked_multiply>(x) : combine<Reduction::product>(x);
}

Lowered negative(X x) {
  return x.reports_overflow() ? x(P::checked_subtract, x.number(0), x[0]) : x(P::negate, x[0]);
}

Lowered complex_magnitude(X x) {
  const bool is_hypot = x.is_exact() && x.call.on_scalars;
  if (!is_hypot && needs_complex_loop(x)) return std::nullopt;
  x.builder.begin_step("");  // NumPy never warns of it.
  const ValueId size =
      is_hypot ? x.builder.call({.math_name = "hypot"}, {x(P::real_part, x[0]), x(P::imaginary_part, x[0])},
                                x.call.output_dtype)
               : x(P::absolute, x[0]);
  x.builder.begin_step("absolute");
  return size;
}

Lowered absolute(X x) {
  if (is_complex(x.dtype)) return complex_magnitude(x);
  if (!is_float(x.dtype) && !is_signed(x.dtype)) return x[0];
  if (!x.reports_overflow()) return x(P::absolute, x[0]);
  return x(P::maximum, x[0], x(P::checked_subtract, x.number(0), x[0]));
}

Lowered sign(X x) {
  const ValueId zero = x.number(0);
  const ValueId zero_or_nan = x(P::select, x(P::equal, x[0], x[0]), zero, x[0]);
  const ValueId not_positive = x(P::select, x(P::less, x[0], zero), x.number(-1), zero_or_nan);
  return x(P::select, x(P::less, zero, x[0]), x.number(1), not_positive);
}

/// Only a positive constant rules out both division by zero and overflow.
bool has_safe_divisor(X x) {
  const std::optional<Scalar> divisor = x.builder.constant_of(x[1]);
  return divisor && divisor->as_double() > 0;
}

/// `floor(dividend / divisor)`, if both are well within the float's digits. Half a step from every multiple,
/// no rounding can carry the product across a whole number.
ValueId floor_by_reciprocal(X x, ValueId dividend, ValueId divisor, ValueId reciprocal) {
  const DType real = x.builder.dtype(divisor);
  const ValueId half = x(P::copysign, x.builder.number(real, 0.5), divisor);
  const ValueId moved = x(P::add, x.builder.cast(dividend, real), half);
  return x.builder.cast(x(P::floor, x(P::multiply, moved, reciprocal)), x.dtype);
}

/// Many items by one divisor that only the run knows. The processor divides one item at a time, and
/// multiplies a vector.
Lowered divide_by_multiplying(X x) {
  constexpr double largest_divisor = 0x1p48;
  Builder& builder = x.builder;
  if (builder.rank(x[0]) == 0 || builder.rank(x[1]) > 0 || builder.constant_of(x[1]) ||
      x.dtype == DType::uint64) {
    return std::nullopt;
  }
  const std::string name = builder.site().name;
  builder.begin_step("");
  const DType real = item_bytes(x.dtype) <= 2 ? DType::float32 : DType::float64;
  const auto number = [&](double value) { return builder.number(real, value); };
  const ValueId divisor = builder.cast(x[1], real);
  const ValueId never_warns = x(P::bit_or, x(P::less, number(0), divisor), x(P::less, divisor, number(-1)));
  builder.check(x(P::bit_and, never_warns, x(P::less, x(P::absolute, divisor), number(largest_divisor))),
                Why::unusual_divisor);
  const ValueId reciprocal = x(P::divide, number(1), divisor);
  ValueId quotient = 0;
  if (x.dtype == DType::int64) {
    // A first guess leaves few enough digits. It is a little short, so that it fits whatever the divisor.
    const ValueId guess = builder.cast(
        x(P::multiply, builder.cast(x[0], real), x(P::multiply, reciprocal, number(1 - 0x1p-50))), x.dtype);
    const ValueId rest = x(P::subtract, x[0], x(P::multiply, guess, x[1]));
    quotient = x(P::add, guess, floor_by_reciprocal(x, rest, divisor, reciprocal));
  } else {
    quotient = floor_by_reciprocal(x, x[0], divisor, reciprocal);
  }
  builder.begin_step(name);
  return quotient;
}

Lowered floor_divide(X x) {
  if (!has_safe_divisor(x)) return divide_by_multiplying(x);
  const ValueId quotient = x(P::divide, x[0], x[1]);
  if (is_unsigned(x.dtype)) return quotient;
  const ValueId rounded_up = x(P::less, x[0], x(P::multiply, quotient, x[1]));
  return x(P::subtract, quotient, x.builder.cast(rounded_up, x.dtype));
}

Lowered remainder(X x) {
  const Lowered quotient = floor_divide(x);
  if (!quotient) return std::nullopt;
  return x(P::subtract, x[0], x(P::multiply, *quotient, x[1]));
}

ValueId power_by_squaring(X x, uint64_t exponent) {
  if (exponent <= 1) return exponent == 0 ? x.number(1) : x[0];
  const ValueId root = power_by_squaring(x, exponent / 2);
  const ValueId square = x(P::multiply, root, root);
  return exponent % 2 == 0 ? square : x(P::multiply, square, x[0]);
}

ValueId infinity(X x) { return x.number(std::numeric_limits<double>::infinity()); }

/// pow(x, 0.5) is a square root, except that -0 gives 0 and -inf gives inf.
ValueId half_power(X x) {
  const ValueId size = x(P::absolute, x[0]);
  return x(P::sqrt, x(P::select, x(P::equal, size, infinity(x)), size, x(P::add, x[0], x.number(0))));
}

/// These take at most three roundings, and no step overflows unless the result does.
Lowered small_power(X x, double exponent) {
  if (x.dtype == DType::float16) return std::nullopt;
  if (exponent == 3 || exponent == 4) return power_by_squaring(x, static_cast<uint64_t>(exponent));
  if (exponent == -0.5) return x(P::divide, x.number(1), half_power(x));
  if (exponent != 1.5 && exponent != 2.5) return std::nullopt;
  // The root first, whose NaN keeps a negative base from overflowing.
  const ValueId size = x(P::absolute, x[0]);
  const ValueId product = x(P::multiply, half_power(x), size);
  return exponent == 1.5 ? product : x(P::multiply, product, size);
}

Lowered exact_power(X x, bool squares) {
  // The loop squares too, but the C library's `pow`, which scalars use, may round a square otherwise.
  if (!x.call.on_scalars) {
    return squares && x.call.has_lone_shortcuts ? x(P::multiply, x[0], x[0]) : x.library("pow");
  }
  if (x.dtype != DType::float16) return x.builder.call({.math_name = "pow"}, x.operands, x.dtype);
  throw Unsupported(Why::power_of_float16);
}

Lowered power(X x) {
  const std::optional<Scalar> exponent = x.builder.constant_of(x[1]);
  if (is_integer(x.dtype)) {
    if (exponent && exponent->as_double() >= 0) return power_by_squaring(x, exponent->bits);
    if (is_unsigned(x.dtype)) return std::nullopt;
    // NumPy's loop would set a Python error.
    x.builder.check_all(x(P::less_equal, x.number(0), x[1]), Why::negative_array_exponent);
    return std::nullopt;
  }
  const bool squares = exponent && exponent->as_double() == 2;
  if (x.is_exact()) return exact_power(x, squares);
  if (squares) return x(P::multiply, x[0], x[0]);
  if (x.call.on_scalars) return exponent && exponent->as_double() == 0.5 ? half_power(x) : x.library("pow");
  // Whether a lone exponent of 0.5 means a plain square root depends on the NumPy release, so its loop
  // decides.
  if (exponent ? exponent->as_double() == 0.5 : product(x.builder.shape(x[1])) == 1) return std::nullopt;
  const Lowered multiplied = exponent ? small_power(x, exponent->as_double()) : std::nullopt;
  return multiplied ? *multiplied : x.library("pow");
}

/// NumPy divides the two constants in the loop's own precision.
Lowered scaled(X x, double numerator, double denominator) {
  if (x.dtype == DType::float16) return std::nullopt;
  const double single = static_cast<float>(numerator) / static_cast<float>(denominator);
  return x(P::multiply, x[0], x.number(x.dtype == DType::float32 ? single : numerator / denominator));
}

Lowered radians(X x) { return scaled(x, std::numbers::pi, 180); }
Lowered degrees(X x) { return scaled(x, 180, std::numbers::pi); }

Lowered clip(X x) {
  // In float16 the item wins every tie.
  if (x.dtype == DType::float16) return x(P::minimum, x(P::maximum, x[0], x[1]), x[2]);
  // Who wins a tie decides the sign of a zero: the item against lone bounds, and otherwise the bound.
  if (!x.call.has_lone_shortcuts) return x(P::minimum, x(P::maximum, x[0], x[1]), x[2]);
  const Size bounds = product(x.builder.result_layout({x[1], x[2]}, x.dtype).shape);
  const bool lone_bounds = bounds == 1;
  if (!lone_bounds && is_float(x.dtype) && bounds != product(x.builder.shape(x[0]))) {
    require_not_one(x.builder, bounds);
  }
  return lone_bounds ? x(P::minimum, x[2], x(P::maximum, x[1], x[0]))
                     : x(P::minimum, x(P::maximum, x[0], x[1]), x[2]);
}

/// Which of 0.0 and -0.0 wins depends on whether NumPy's loop meets the pair in a vector or after the last.
Lowered extreme_without_nans(X x) {
  if (x.is_exact() && (x.builder.may_hold_negative_zero(x[0]) || x.builder.may_hold_negative_zero(x[1]))) {
    const ValueId zero = x.number(0);
    const auto sign = [&](size_t position) { return x(P::copysign, x.number(1), x[position]); };
    const ValueId are_zeros = x(P::bit_and, x(P::equal, x[0], zero), x(P::equal, x[1], zero));
    const ValueId ties = x(P::bit_and, are_zeros, x(P::not_equal, sign(0), sign(1)));
    x.builder.check_all(x(P::bit_not, ties), Why::zeros_tie, true);
  }
  return std::nullopt;
}

struct Ufunc {
  std::string_view name;
  /// The dtype kinds that the row handles.
  std::string_view kinds;
  Lowered (*lower)(X) = nullptr;
  /// With no `lower`: the C function that computes it.
  std::string_view math_name;
  std::optional<Reduction> reduction;
};

constexpr auto table = std::to_array<Ufunc>({
    {.name = "add", .kinds = "biufc", .lower = add, .reduction = Reduction::sum},
    {.name = "subtract", .kinds = "iufc", .lower = subtract},
    {.name = "multiply", .kinds = "biufc", .lower = multiply, .reduction = Reduction::product},
    {.name = "divide", .kinds = "fc", .lower = direct<P::divide>},
    {.name = "floor_divide", .kinds = "iu", .lower = floor_divide},
    {.name = "remainder", .kinds = "iu", .lower = remainder},
    {.name = "power", .kinds = "iuf", .lower = power},
    {.name = "negative", .kinds = "iufc", .lower = negative},
    {.name = "positive", .kinds = "iufc", .lower = direct<P::copy>},
    {.name = "conjugate",
     .kinds = "iufc",
     .lower = [](X x) -> Lowered { return conjugate(x.builder, x[0]); }},
    {.name = "absolute", .kinds = "biufc", .lower = absolute},
    {.name = "fabs", .kinds = "f", .lower = direct<P::absolute>},
    {.name = "sign", .kinds = "iuf", .lower = sign},
    {.name = "copysign", .kinds = "f", .lower = direct<P::copysign>},
    {.name = "square", .kinds = "iufc", .lower = square},
    {.name = "reciprocal",
     .kinds = "f",
     .lower = [](X x) -> Lowered { return x(P::divide, x.number(1), x[0]); }},
    {.name = "sqrt", .kinds = "f", .lower = direct<P::sqrt>},
    {.name = "floor", .kinds = "biuf", .lower = rounding<P::floor>},
    {.name = "ceil", .kinds = "biuf", .lower = rounding<P::ceil>},
    {.name = "trunc", .kinds = "biuf", .lower = rounding<P::trunc>},
    {.name = "rint", .kinds = "f", .lower = direct<P::rint>},
    {.name = "radians", .kinds = "f", .lower = radians},
    {.name = "deg2rad", .kinds = "f", .lower = radians},
    {.name = "degrees", .kinds = "f", .lower = degrees},
    {.name = "rad2deg", .kinds = "f", .lower = degrees},
    {.name = "maximum",
     .kinds = "biuf",
     .lower = combine<Reduction::maximum>,
     .reduction = Reduction::maximum},
    {.name = "minimum",
     .kinds = "biuf",
     .lower = combine<Reduction::minimum>,
     .reduction = Reduction::minimum},
    {.name = "fmax", .kinds = "f", .lower = extreme_without_nans},
    {.name = "fmin", .kinds = "f", .lower = extreme_without_nans},
    {.name = "clip", .kinds = "iuf", .lower = clip},

    {.name = "equal", .kinds = "biufc", .lower = direct<P::equal>},
    {.name = "not_equal", .kinds = "biufc", .lower = direct<P::not_equal>},
    {.name = "less", .kinds = "biufc", .lower = ordered<P::less, 0>},
    {.name = "less_equal", .kinds = "biufc", .lower = ordered<P::less_equal, 0>},
    {.name = "greater", .kinds = "biufc", .lower = ordered<P::less, 1>},
    {.name = "greater_equal", .kinds = "biufc", .lower = ordered<P::less_equal, 1>},
    {.name = "isnan", .kinds = "fc", .lower = [](X x) -> Lowered { return x(P::not_equal, x[0], x[0]); }},
    {.name = "isinf",
     .kinds = "f",
     .lower = [](X x) -> Lowered { return x(P::equal, x(P::absolute, x[0]), infinity(x)); }},
    {.name = "isfinite",
     .kinds = "f",
     .lower = [](X x) -> Lowered { return x(P::less, x(P::absolute, x[0]), infinity(x)); }},

    {.name = "logical_and", .kinds = "biufc", .lower = logical<P::bit_and>},
    {.name = "logical_or", .kinds = "biufc", .lower = logical<P::bit_or>},
    {.name = "logical_xor", .kinds = "biufc", .lower = logical<P::bit_xor>},
    {.name = "logical_not",
     .kinds = "biufc",
     .lower = [](X x) -> Lowered { return x(P::bit_not, x.truth(0)); }},
    {.name = "bitwise_and", .kinds = "biu", .lower = direct<P::bit_and>},
    {.name = "bitwise_or", .kinds = "biu", .lower = direct<P::bit_or>},
    {.name = "bitwise_xor", .kinds = "biu", .lower = direct<P::bit_xor>},
    {.name = "invert", .kinds = "biu", .lower = direct<P::bit_not>},
    {.name = "left_shift", .kinds = "iu", .lower = direct<P::shift_left>},
    {.name = "right_shift", .kinds = "iu", .lower = direct<P::shift_right>},

    {.name = "exp", .kinds = "f", .math_name = "exp"},
    {.name = "exp2", .kinds = "f", .math_name = "exp2"},
    {.name = "expm1", .kinds = "f", .math_name = "expm1"},
    {.name = "log", .kinds = "f", .math_name = "log"},
    {.name = "log2", .kinds = "f", .math_name = "log2"},
    {.name = "log10", .kinds = "f", .math_name = "log10"},
    {.name = "log1p", .kinds = "f", .math_name = "log1p"},
    {.name = "sin", .kinds = "f", .math_name = "sin"},
    {.name = "cos", .kinds = "f", .math_name = "cos"},
    {.name = "tan", .kinds = "f", .math_name = "tan"},
    {.name = "arcsin", .kinds = "f", .math_name = "asin"},
    {.name = "arccos", .kinds = "f", .math_name = "acos"},
    {.name = "arctan", .kinds = "f", .math_name = "atan"},
    {.name = "arctan2", .kinds = "f", .math_name = "atan2"},
    {.name = "sinh", .kinds = "f", .math_name = "sinh"},
    {.name = "cosh", .kinds = "f", .math_name = "cosh"},
    {.name = "tanh", .kinds = "f", .math_name = "tanh"},
    {.name = "arcsinh", .kinds = "f", .math_name = "asinh"},
    {.name = "arccosh", .kinds = "f", .math_name = "acosh"},
    {.name = "arctanh", .kinds = "f", .math_name = "atanh"},
    {.name = "cbrt", .kinds = "f", .math_name = "cbrt"},
    {.name = "hypot", .kinds = "f", .math_name = "hypot"},
});

const Ufunc* find(std::string_view name) {
  const auto* row = std::ranges::find(table, name, &Ufunc::name);
  return row == table.end() ? nullptr : row;
}

ValueId lower(X x) {
  const Ufunc* row = find(x.call.name);
  const bool one_dtype =
      std::ranges::all_of(x.call.input_dtypes, [&](DType dtype) { return dtype == x.dtype; });
  if (row == nullptr || !one_dtype || row->kinds.find(info(x.dtype).kind) == std::string_view::npos) {
    return x.library("");
  }
  if (row->lower == nullptr) return x.library(row->math_name);
  const Lowered lowered = row->lower(x);
  return lowered ? *lowered : x.library("");
}

/// Composed ops can end in an operand, a constant or another memory order than NumPy's single loop gives.
ValueId as_new_array(Builder& builder, ValueId value, const Values& inputs) {
  Layout layout = builder.result_layout(inputs, builder.dtype(value));
  const bool fresh = std::ranges::find(inputs, value) == inputs.end() && !builder.constant_of(value);
  return fresh && builder.layout(value) == layout ? value : builder.copy(value, std::move(layout));
}

}  // namespace

ValueId apply_ufunc(Builder& builder, const UfuncCall& call) {
  Lowering lowering{builder, call, {}, call.input_dtypes[0]};
  for (size_t position = 0; position < call.inputs.size(); ++position) {
    lowering.operands.push_back(builder.cast(call.inputs[position], call.input_dtypes[position]));
  }
  const ValueId result = lower(lowering);
  expect(builder.dtype(result) == call.output_dtype, "a ufunc's row gives another dtype than NumPy");
  return as_new_array(builder, result, call.inputs);
}

std::optional<Reduction> reduction_of(std::string_view ufunc) {
  const Ufunc* row = find(ufunc);
  return row == nullptr ? std::nullopt : row->reduction;
}

ValueId conjugate(Builder& builder, ValueId value) {
  if (!is_complex(builder.dtype(value))) return value;
  const ValueId real = builder.map(P::real_part, {value});
  return builder.map(P::make_complex,
                     {real, builder.map(P::negate, {builder.map(P::imaginary_part, {value})})});
}

ValueId where(Builder& builder, ValueId condition, ValueId if_true, ValueId if_false) {
  const ValueId chosen = builder.map(P::select, {builder.cast(condition, DType::boolean), if_true, if_false});
  return as_new_array(builder, chosen, {condition, if_true, if_false});
}

}  // namespace jitscope::ops
