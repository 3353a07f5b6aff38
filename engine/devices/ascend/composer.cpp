#include "engine/devices/ascend/composer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/core/errors.h"
#include "engine/reasons/why.h"

namespace jitscope::ascend {

/// An operator of two arrays, and its forms that take a number on one side.
struct Binary {
  std::string_view of_arrays;
  std::string_view number_on_right;
  /// It takes the array first all the same.
  std::string_view number_on_left;
  bool takes_alpha = false;
  bool gives_bool = false;
  /// Otherwise unsigned integers can pass for signed ones, which more operators take.
  bool heeds_sign = false;
};

namespace {

using P = Primitive;
using Value = Composer::Value;

constexpr OperatorCall::Result out;
constexpr bool keep_axes = true;

constexpr Binary add{"Add", "Adds", "Adds", true};
constexpr Binary subtract{"Sub", "Subs", "Rsubs", true};
constexpr Binary multiply{"Mul", "Muls", "Muls"};
/// On some chips Divs multiplies by the reciprocal, which rounds twice.
constexpr Binary divide{"Div"};
constexpr Binary equal{"EqTensor", "EqScalar", "EqScalar", false, true};
constexpr Binary not_equal{"NeTensor", "NeScalar", "NeScalar", false, true};
constexpr Binary less{"LtTensor", "LtScalar", "GtScalar", false, true, true};
/// LeTensor takes fewer dtypes.
constexpr Binary greater_equal{"GeTensor", "GeScalar", "LeScalar", false, true, true};
constexpr Binary logical_and{"LogicalAnd"};
constexpr Binary logical_or{"LogicalOr"};
constexpr Binary bitwise_and{"BitwiseAndTensor"};
constexpr Binary bitwise_or{"BitwiseOrTensor"};
constexpr Binary bitwise_xor{"BitwiseXorTensor"};

struct MathOperator {
  std::string_view math_name;
  std::string_view name;
  /// Whether it is known to take float64.
  bool is_wide = false;
};

constexpr auto math_operators = std::to_array<MathOperator>({
    {"exp", "Exp", true}, {"log", "Log", true},   {"sin", "Sin", true},
    {"cos", "Cos", true}, {"asin", "Asin", true}, {"pow", "PowTensorTensor", true},
    {"exp2", "Exp2"},     {"expm1", "Expm1"},     {"log2", "Log2"},
    {"log10", "Log10"},   {"log1p", "Log1p"},     {"tan", "Tan"},
    {"acos", "Acos"},     {"atan", "Atan"},       {"atan2", "Atan2"},
    {"sinh", "Sinh"},     {"cosh", "Cosh"},       {"tanh", "Tanh"},
    {"asinh", "Asinh"},   {"acosh", "Acosh"},     {"atanh", "Atanh"},
});

[[noreturn]] void refuse(std::string_view what, DType dtype) {
  throw Unsupported(Why::ascend_no_operator, what, name_of(dtype));
}

DType dtype_of(const Value& value) {
  return std::visit([](const auto& either) { return either.dtype; }, value);
}

DType signed_integer_like(DType dtype) {
  constexpr std::array all{DType::int8, DType::int16, DType::int32, DType::int64};
  return *std::ranges::find(all, item_bytes(dtype), item_bytes);
}

/// Few operators take uint16, uint32 or uint64.
bool is_wide_unsigned(DType dtype) { return is_unsigned(dtype) && dtype != DType::uint8; }
DType stand_in_for(DType dtype) { return is_wide_unsigned(dtype) ? signed_integer_like(dtype) : dtype; }

/// The same bits under another dtype of the same size.
template <class Typed>
Typed viewed_as(Typed typed, DType dtype) {
  typed.dtype = dtype;
  return typed;
}

template <>
Value viewed_as(Value typed, DType dtype) {
  std::visit([&](auto& either) { either.dtype = dtype; }, typed);
  return typed;
}

/// What NumPy's cast to a narrower integer keeps. A cast on the device might saturate instead.
TensorView low_bytes(TensorView view, DType to) {
  const int64_t parts = item_bytes(view.dtype) / item_bytes(to);
  for (int64_t& stride : view.strides) stride *= parts;
  view.offset *= parts;
  view.dtype = to;
  return view;
}

Scalar int64_of(int64_t value) { return {DType::int64, static_cast<uint64_t>(value)}; }

bool may_be_nan(const Value& value) {
  const auto* number = std::get_if<Scalar>(&value);
  return is_float(dtype_of(value)) && (number == nullptr || std::isnan(number->as_double()));
}

Integers broadcast(Integers shape, const Integers& other) {
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = std::max(shape[axis], other[axis]);
  return shape;
}

Integers without_extents(Integers shape, const Integers& axes) {
  for (const int64_t axis : axes) shape[axis] = 1;
  return shape;
}

}  // namespace

template <class... Arguments>
TensorView Composer::emit(std::string_view name, DType dtype, const Integers& shape,
                          const Arguments&... arguments) {
  TensorView result{dtype, shape, Integers(shape.size()), 0, 0, made_.intermediate_bytes.size()};
  size_t items = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    result.strides[axis] = static_cast<int64_t>(items);
    items *= shape[axis];
  }
  made_.intermediate_bytes.push_back(items * item_bytes(dtype));
  made_.calls.push_back(OperatorCall::of(name, result, arguments...));
  return result;
}

TensorView Composer::array_of(const Value& value) {
  const auto* number = std::get_if<Scalar>(&value);
  if (number == nullptr) return std::get<TensorView>(value);
  const DType taken = stand_in_for(number->dtype);
  return viewed_as(emit("InplaceFillScalar", taken, Integers(rank_, 1), out, viewed_as(*number, taken)),
                   number->dtype);
}

TensorView Composer::unary(std::string_view name, const Value& x) {
  const TensorView items = array_of(x);
  const DType taken = stand_in_for(items.dtype);
  return viewed_as(emit(name, taken, items.shape, viewed_as(items, taken), out), items.dtype);
}

TensorView Composer::binary(const Binary& how, const Value& x, const Value& y) {
  const DType own = dtype_of(x);
  expect(own == dtype_of(y), "an Ascend operator is given two dtypes");
  const DType taken = how.heeds_sign ? own : stand_in_for(own);
  const auto apply = [&](std::string_view name, const Integers& shape, const auto& left, const auto& right) {
    if (how.gives_bool) return emit(name, DType::boolean, shape, left, right, out);
    return viewed_as(how.takes_alpha ? emit(name, taken, shape, left, right, Scalar::of(taken, 1), out)
                                     : emit(name, taken, shape, left, right, out),
                     own);
  };
  // A number may pass through a C float on its way to the kernel.
  if (own == DType::float32 && !how.number_on_right.empty()) {
    const bool is_on_right = std::holds_alternative<Scalar>(y);
    if (const auto* number = std::get_if<Scalar>(is_on_right ? &y : &x)) {
      const TensorView items = array_of(is_on_right ? x : y);
      return apply(is_on_right ? how.number_on_right : how.number_on_left, items.shape, items, *number);
    }
  }
  const TensorView left = viewed_as(array_of(x), taken);
  const TensorView right = viewed_as(array_of(y), taken);
  return apply(how.of_arrays, broadcast(left.shape, right.shape), left, right);
}

TensorView Composer::select(const Value& condition, const Value& if_true, const Value& if_false) {
  const DType own = dtype_of(if_true);
  const DType taken = stand_in_for(own);
  const TensorView mask = array_of(condition);
  const TensorView first = viewed_as(array_of(if_true), taken);
  const TensorView second = viewed_as(array_of(if_false), taken);
  const Integers shape = broadcast(mask.shape, broadcast(first.shape, second.shape));
  return viewed_as(emit("SWhere", taken, shape, mask, first, second, out), own);
}

TensorView Composer::convert(const Value& value, DType to) {
  TensorView items = array_of(value);
  return items.dtype == to ? items : emit("Cast", to, items.shape, items, code_of(to), out);
}

Value Composer::cast(const Value& value, DType to) {
  const DType from = dtype_of(value);
  if (from == to) return value;
  if (to == DType::boolean) return binary(not_equal, value, Scalar::of(from, 0));
  if (to == DType::float16) {
    if (from == DType::float64) throw Unsupported(Why::ascend_double_rounding);
    return convert(convert(value, DType::float32), to);
  }
  if (is_float(to)) return convert(value, to);
  if (is_float(from)) {
    if (to == DType::uint64) return convert(value, to);
    // As on the host, the number wraps after it has become an integer that the processor converts to.
    const DType wide = to == DType::int64 || to == DType::uint32 ? DType::int64 : DType::int32;
    return cast(convert(value, wide), to);
  }
  if (item_bytes(to) <= item_bytes(from)) return low_bytes(array_of(value), to);
  return viewed_as(convert(value, signed_integer_like(to)), to);
}

TensorView Composer::extreme(bool is_maximum, const Value& x, const Value& y) {
  const DType dtype = dtype_of(x);
  if (!is_float(dtype) && !is_wide_unsigned(dtype)) return binary({is_maximum ? "Maximum" : "Minimum"}, x, y);
  // Of two zeros the second wins, except in NumPy's float16 loops.
  const Value& loses_tie = dtype == DType::float16 ? y : x;
  const Value& wins_tie = dtype == DType::float16 ? x : y;
  const Value& low = is_maximum ? wins_tie : loses_tie;
  const Value& high = is_maximum ? loses_tie : wins_tie;
  // A comparison with NaN is false, so the side that may be NaN is the one chosen then.
  if (!may_be_nan(wins_tie)) return select(binary(greater_equal, low, high), wins_tie, loses_tie);
  TensorView is_beaten = binary(less, low, high);
  if (may_be_nan(loses_tie)) {
    is_beaten = binary(logical_or, is_beaten, binary(not_equal, loses_tie, loses_tie));
  }
  return select(is_beaten, loses_tie, wins_tie);
}

Value Composer::copysign(const Value& size, const Value& sign) {
  const DType bits = signed_integer_like(dtype_of(size));
  const TensorView magnitude = binary(bitwise_and, viewed_as(size, bits), Scalar::highest(bits));
  const TensorView sign_bit = binary(bitwise_and, viewed_as(sign, bits), Scalar::lowest(bits));
  return viewed_as(binary(bitwise_or, magnitude, sign_bit), dtype_of(size));
}

/// Of two int64. Every other kind of integer division goes through float32.
TensorView Composer::floor_quotient(const Value& x, const Value& y) {
  constexpr int round_down = 2;
  const TensorView left = array_of(x);
  const TensorView right = array_of(y);
  return emit("DivMod", DType::int64, broadcast(left.shape, right.shape), left, right, round_down, out);
}

Value Composer::truncated_quotient(const Value& x, const Value& y) {
  const DType dtype = dtype_of(x);
  if (dtype == DType::uint64) refuse("division", dtype);
  const Value dividend = cast(x, DType::int64);
  const Value divisor = array_of(cast(y, DType::int64));
  const Value floor = floor_quotient(dividend, divisor);
  if (is_unsigned(dtype)) return cast(floor, dtype);
  const TensorView is_inexact = binary(not_equal, binary(multiply, floor, divisor), dividend);
  const TensorView is_too_low = binary(logical_and, is_inexact, binary(less, floor, int64_of(0)));
  return cast(binary(add, floor, cast(is_too_low, DType::int64)), dtype);
}

/// CANN's own shifts do not say what a count beyond the width gives.
Value Composer::shift(Primitive primitive, const Value& x, const Value& count) {
  const DType dtype = dtype_of(x);
  const auto* number = std::get_if<Scalar>(&count);
  if (number == nullptr) refuse("a shift by an array", dtype);
  const uint64_t width = 8 * item_bytes(dtype);
  const bool moves_all_out = number->bits >= width;
  if (moves_all_out && (primitive == P::shift_left || is_unsigned(dtype))) return Scalar::of(dtype, 0);
  if (primitive == P::shift_left) return binary(multiply, x, Scalar{dtype, uint64_t{1} << number->bits});
  if (dtype == DType::uint64) refuse("a shift to the right", dtype);
  if (is_signed(dtype) && number->bits >= width - 1) {
    const Scalar zero = Scalar::of(dtype, 0);
    return select(binary(less, x, zero), Scalar::of(dtype, -1), zero);
  }
  return cast(floor_quotient(cast(x, DType::int64), int64_of(int64_t{1} << number->bits)), dtype);
}

Value Composer::map(Primitive primitive, std::span<const Value> operands) {
  const Value& x = operands.front();
  const Value& y = operands.back();
  const DType dtype = dtype_of(y);
  const bool is_logical = dtype == DType::boolean;
  switch (primitive) {
    case P::copy: return x;
    case P::select: return select(x, operands[1], y);
    case P::add:
    case P::checked_add: return binary(add, x, y);
    case P::subtract:
    case P::checked_subtract: return binary(subtract, x, y);
    case P::multiply:
    case P::checked_multiply: return binary(multiply, x, y);
    case P::divide: return is_float(dtype) ? binary(divide, x, y) : truncated_quotient(x, y);
    // Neg lacks some of the integers.
    case P::negate: return is_float(dtype) ? unary("Neg", x) : binary(subtract, Scalar::of(dtype, 0), x);
    case P::absolute: return unary("Abs", x);
    case P::sqrt: return unary("Sqrt", x);
    case P::floor: return unary("Floor", x);
    case P::ceil: return unary("Ceil", x);
    // Trunc takes no float64.
    case P::trunc:
      return dtype == DType::float64 ? copysign(unary("Floor", unary("Abs", x)), x) : unary("Trunc", x);
    // Round gives +0 where a negative number rounds to zero.
    case P::rint: return copysign(unary("Round", x), x);
    case P::copysign: return copysign(x, y);
    case P::maximum:
    case P::minimum: return extreme(primitive == P::maximum, x, y);
    case P::bit_and: return binary(is_logical ? logical_and : bitwise_and, x, y);
    case P::bit_or: return binary(is_logical ? logical_or : bitwise_or, x, y);
    case P::bit_xor: return binary(is_logical ? not_equal : bitwise_xor, x, y);
    case P::bit_not: return unary(is_logical ? "LogicalNot" : "BitwiseNot", x);
    case P::shift_left:
    case P::shift_right: return shift(primitive, x, y);
    case P::equal: return binary(equal, x, y);
    case P::not_equal: return binary(not_equal, x, y);
    case P::less: return binary(less, x, y);
    case P::less_equal: return binary(greater_equal, y, x);
    default: refuse(name_of(primitive), dtype);
  }
}

Value Composer::call_library(std::string_view math_name, std::span<const Value> operands) {
  const DType dtype = dtype_of(operands.front());
  if (math_name.empty()) refuse("this function of NumPy's", dtype);
  const auto* row = std::ranges::find(math_operators, math_name, &MathOperator::math_name);
  if (row == math_operators.end() || !is_float(dtype) || (dtype == DType::float64 && !row->is_wide)) {
    refuse(math_name, dtype);
  }
  // In float32, these hold only up to 1e7, and Tan on some chips only as far as float16 goes.
  if (dtype == DType::float32 && (math_name == "sin" || math_name == "cos" || math_name == "tan")) {
    const Value angle = cast(operands.front(), DType::float64);
    if (math_name != "tan") return cast(unary(row->name, angle), dtype);
    const TensorView sine = unary("Sin", angle);
    return cast(binary(divide, sine, unary("Cos", angle)), dtype);
  }
  // NumPy, too, computes float16 in float32.
  const DType working = dtype == DType::float16 ? DType::float32 : dtype;
  const Value x = cast(operands.front(), working);
  if (operands.size() == 1) return cast(unary(row->name, x), dtype);
  return cast(binary({row->name}, x, cast(operands.back(), working)), dtype);
}

TensorView Composer::reduce_to_extreme(bool is_maximum, const TensorView& items, const Integers& axes) {
  const DType dtype = items.dtype;
  if (is_wide_unsigned(dtype)) {
    // With the top bit flipped, the order of signed integers is that of the unsigned ones.
    const Scalar top_bit = Scalar::lowest(signed_integer_like(dtype));
    const TensorView flipped = binary(bitwise_xor, viewed_as(items, top_bit.dtype), top_bit);
    return viewed_as(binary(bitwise_xor, reduce_to_extreme(is_maximum, flipped, axes), top_bit), dtype);
  }
  const Integers shape = without_extents(items.shape, axes);
  TensorView best = emit(is_maximum ? "Amax" : "Amin", dtype, shape, items, axes, keep_axes, out);
  if (!is_float(dtype)) return best;
  const TensorView has_nan =
      emit("Any", DType::boolean, shape, binary(not_equal, items, items), axes, keep_axes, out);
  return select(has_nan, Scalar::of(dtype, std::numeric_limits<double>::quiet_NaN()), best);
}

Value Composer::reduce(Reduction reduction, const TensorView& items, const Integers& axes) {
  const DType dtype = items.dtype;
  if (!may_reorder(reduction, dtype)) throw Unsupported(Why::ascend_product_order);
  const Integers shape = without_extents(items.shape, axes);
  // An operator would take an empty list for all the axes.
  if (reduction == Reduction::sum && is_float(dtype)) {
    const TensorView total =
        axes.empty() ? items : emit("ReduceSum", dtype, shape, items, axes, keep_axes, code_of(dtype), out);
    // NumPy starts from 0, so that no sum is -0.
    return binary(add, total, Scalar::of(dtype, 0));
  }
  if (axes.empty()) return items;
  if (dtype == DType::boolean) {
    return emit(combiner_of(reduction, dtype) == P::bit_or ? "Any" : "All", dtype, shape, items, axes,
                keep_axes, out);
  }
  if (reduction == Reduction::maximum || reduction == Reduction::minimum) {
    return reduce_to_extreme(reduction == Reduction::maximum, items, axes);
  }
  constexpr DType wide = DType::int64;
  TensorView total = array_of(cast(items, wide));
  if (reduction == Reduction::sum) {
    return cast(emit("ReduceSum", wide, shape, total, axes, keep_axes, code_of(wide), out), dtype);
  }
  for (const int64_t axis : axes) {
    total = emit("ProdDim", wide, without_extents(total.shape, {axis}), total, axis, keep_axes, code_of(wide),
                 out);
  }
  return cast(total, dtype);
}

Value Composer::running_sum(const Value& start, const TensorView& items, int64_t axis) {
  constexpr DType wide = DType::int64;
  const TensorView sums =
      emit("Cumsum", wide, items.shape, array_of(cast(items, wide)), axis, code_of(wide), out);
  return binary(add, start, cast(sums, items.dtype));
}

Value Composer::matmul(const TensorView& left, const TensorView& right) {
  constexpr int8_t keep_dtype = 0;
  if (left.dtype != DType::float16 && left.dtype != DType::float32) refuse("a matrix product", left.dtype);
  Integers shape = broadcast(left.shape, right.shape);
  shape[shape.size() - 2] = left.shape[shape.size() - 2];
  shape.back() = right.shape.back();
  return emit("Matmul", left.dtype, shape, left, right, out, keep_dtype);
}

Value Composer::positions(const Integers& extents, int64_t start, const Integers& steps) {
  Value total = int64_of(start);
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    if (steps[axis] == 0) continue;
    const int64_t count = extents[axis];
    TensorView line = emit("Arange", DType::int64, {count}, int64_of(0), int64_of(count), int64_of(1), out);
    line.shape = line.strides = Integers(rank_, 1);
    line.shape[axis] = count;
    if (steps[axis] != 1) line = binary(multiply, line, int64_of(steps[axis]));
    total = total == Value(int64_of(0)) ? line : binary(add, total, line);
  }
  return total;
}

Value Composer::gather(const TensorView& flat, const Value& bytes, const Value& more_bytes) {
  const DType taken = stand_in_for(flat.dtype);
  const TensorView index = floor_quotient(binary(add, bytes, more_bytes), int64_of(item_bytes(taken)));
  return viewed_as(emit("Take", taken, index.shape, viewed_as(flat, taken), index, out), flat.dtype);
}

Composition Composer::finish(const Value& value, const TensorView& destination) && {
  expect(dtype_of(value) == destination.dtype, "Ascend's operators give another dtype than the statement");
  const DType taken = stand_in_for(destination.dtype);
  const auto* array = std::get_if<TensorView>(&value);
  OperatorCall* last = made_.calls.empty() ? nullptr : &made_.calls.back();
  if (array == nullptr) {
    made_.calls.push_back(OperatorCall::of("InplaceFillScalar", viewed_as(destination, taken), out,
                                           viewed_as(std::get<Scalar>(value), taken)));
  } else if (last != nullptr && array->shape == destination.shape &&
             item_bytes(last->result.dtype) == item_bytes(taken) &&
             viewed_as(*array, last->result.dtype) == last->result) {
    last->result = viewed_as(destination, last->result.dtype);
    made_.intermediate_bytes.pop_back();
  } else if (*array != destination) {
    made_.calls.push_back(
        OperatorCall::of("InplaceCopy", viewed_as(destination, taken), out, viewed_as(*array, taken)));
  }
  return std::move(made_);
}

}  // namespace jitscope::ascend
