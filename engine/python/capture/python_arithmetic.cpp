#include "engine/python/capture/python_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using P = Primitive;
using Op = Operator;

constexpr size_t most_factors = 16;

bool is_comparison(Op op) { return op >= Op::less && op <= Op::greater_equal; }

/// The primitive, and whether it takes the operands the other way round.
std::pair<Primitive, bool> comparison_for(Op op) {
  switch (op) {
    case Op::less: return {P::less, false};
    case Op::less_equal: return {P::less_equal, false};
    case Op::equal: return {P::equal, false};
    case Op::not_equal: return {P::not_equal, false};
    case Op::greater: return {P::less, true};
    default: return {P::less_equal, true};
  }
}

/// Wrapping int64 ops on sizes.
struct Integers {
  Builder& builder;

  Size operator()(Primitive primitive, const Size& left, const Size& right) const {
    const ValueId first = builder.integer(left);
    return Size::symbol(builder.scalar(primitive, {first, builder.integer(right)}));
  }

  [[nodiscard]] bool is_natural(const Size& size) const { return builder.bounds(size).low >= 0; }
  void require(Primitive comparison, const Size& left, const Size& right, const Reason& failure) const {
    builder.check(builder.compare(comparison, left, right), failure);
  }
  [[nodiscard]] bool is_safe(const Size& exact) const {
    return builder.bounds(exact).fits_int64() && exact.symbols().size() <= most_factors;
  }
};

Size checked_sum(Builder& builder, const Size& a, const Size& b, bool subtracts) {
  const Integers x{builder};
  Size exact = subtracts ? a - b : a + b;
  if (x.is_safe(exact)) return exact;
  const Size wrapped = x(subtracts ? P::subtract : P::add, a, b);
  const Size other = subtracts ? x(P::bit_xor, a, b) : x(P::bit_xor, b, wrapped);
  x.require(P::less_equal, 0, x(P::bit_and, x(P::bit_xor, a, wrapped), other), Why::int_overflow);
  return builder.assume(wrapped, builder.bounds(exact));
}

std::pair<Size, Size> quotient_and_remainder(Builder& builder, const Size& a, const Size& b) {
  const Integers x{builder};
  x.require(P::not_equal, b, 0, Why::int_division_by_zero);
  if (b == -1) return {checked_sum(builder, 0, a, true), 0};
  if (builder.bounds(a).low == Bounds{}.low) {
    const ValueId is_safe = builder.compare(P::not_equal, b, -1);
    builder.check(builder.scalar(P::bit_or, {is_safe, builder.compare(P::not_equal, a, INT64_MIN)}),
                  Why::int_overflow);
  }
  Size quotient;
  Size remainder;
  if (b.is_constant() && b.value() > 0 && std::has_single_bit(static_cast<uint64_t>(b.value()))) {
    quotient = x(P::shift_right, a, std::countr_zero(static_cast<uint64_t>(b.value())));
    remainder = x(P::bit_and, a, b - 1);
  } else {
    quotient = x(P::divide, a, b);
    remainder = x(P::subtract, a, x(P::multiply, quotient, b));
    if (!x.is_natural(a) || !x.is_natural(b)) {
      const ValueId is_inexact = builder.compare(P::not_equal, remainder, 0);
      const ValueId rounded_up =
          builder.scalar(P::bit_and, {is_inexact, builder.compare(P::less, x(P::bit_xor, remainder, b), 0)});
      quotient = builder.choose(rounded_up, x(P::subtract, quotient, 1), quotient);
      remainder = builder.choose(rounded_up, x(P::add, remainder, b), remainder);
    }
  }
  if (!x.is_natural(b)) return {quotient, remainder};
  const Bounds dividend = builder.bounds(a);
  const long double least = std::max(1.0L, builder.bounds(b).low);
  return {builder.assume(quotient, {std::min(0.0L, std::floor(dividend.low / least)),
                                    std::max(0.0L, std::ceil(dividend.high / least))}),
          builder.assume(remainder, {0, builder.bounds(b).high - 1})};
}

Size shifted_left(Builder& builder, const Size& a, const Size& count) {
  const Integers x{builder};
  x.require(P::less_equal, 0, count, Why::negative_shift);
  Size moved = x(P::shift_left, a, count);
  x.require(P::less, count, 64, Why::int_overflow);
  x.require(P::equal, x(P::shift_right, moved, count), a, Why::int_overflow);
  return moved;
}

Size integer_power(Builder& builder, const Size& base, const Size& exponent) {
  if (base == 2) return shifted_left(builder, 1, exponent);
  if (base == -1) {
    Integers{builder}.require(P::less_equal, 0, exponent, Why::negative_int_power);
    return Size(1) - builder.assume(Integers{builder}(P::bit_and, exponent, 1), {0, 1}) * 2;
  }
  if (!exponent.is_constant()) throw NeedsConstant(Why::int_exponent_unknown);
  if (exponent.value() <= 1) return exponent == 0 ? 1 : base;
  const Size root = integer_power(builder, base, exponent.value() / 2);
  const Size square = checked_product(builder, root, root);
  return exponent.value() % 2 == 0 ? square : checked_product(builder, square, base);
}

Size bitwise(Builder& builder, Primitive primitive, const Size& a, const Size& b) {
  const Integers x{builder};
  const Size result = x(primitive, a, b);
  const Size& natural = x.is_natural(b) ? b : a;
  const bool is_bounded = primitive == P::bit_and && x.is_natural(natural);
  return is_bounded ? builder.assume(result, {0, builder.bounds(natural).high}) : result;
}

Size on_integers(Builder& builder, Op op, const Size& a, const Size& b) {
  switch (op) {
    case Op::add: return checked_sum(builder, a, b, false);
    case Op::subtract: return checked_sum(builder, a, b, true);
    case Op::multiply: return checked_product(builder, a, b);
    case Op::floor_divide: return floor_quotient(builder, a, b);
    case Op::remainder: return quotient_and_remainder(builder, a, b).second;
    case Op::power: return integer_power(builder, a, b);
    case Op::shift_left: return shifted_left(builder, a, b);
    case Op::shift_right:
      Integers{builder}.require(P::less_equal, 0, b, Why::negative_shift);
      return Integers{builder}(P::shift_right, a, b);
    case Op::bit_and: return bitwise(builder, P::bit_and, a, b);
    case Op::bit_or: return bitwise(builder, P::bit_or, a, b);
    case Op::bit_xor: return bitwise(builder, P::bit_xor, a, b);
    case Op::negative: return checked_sum(builder, 0, a, true);
    case Op::positive: return a;
    case Op::invert: return checked_sum(builder, -1, a, true);
    case Op::absolute: return builder.larger(a, checked_sum(builder, 0, a, true));
    default: throw Unsupported(Why::int_operator);
  }
}

/// CPython's algorithm, which keeps the quotient true to the remainder.
ValueId float_division(Builder& builder, Op op, ValueId a, ValueId b) {
  const auto x = [&](Primitive primitive, auto... operands) { return builder.map(primitive, {operands...}); };
  const ValueId zero = builder.number(DType::float64, 0);
  const ValueId one = builder.number(DType::float64, 1);
  builder.check(x(P::not_equal, b, zero), Why::float_division_by_zero);
  if (op == Op::divide) return x(P::divide, a, b);
  const ValueId left = call_c_math(builder, "fmod", {a, b});
  const ValueId is_exact = x(P::equal, left, zero);
  const ValueId rounded_up =
      x(P::bit_and, x(P::bit_not, is_exact), x(P::bit_xor, x(P::less, b, zero), x(P::less, left, zero)));
  if (op == Op::remainder) {
    return x(P::select, is_exact, x(P::copysign, zero, b),
             x(P::select, rounded_up, x(P::add, left, b), left));
  }
  const ValueId rough =
      x(P::subtract, x(P::divide, x(P::subtract, a, left), b), x(P::select, rounded_up, one, zero));
  const ValueId whole = x(P::floor, rough);
  const ValueId is_short = x(P::less, builder.number(DType::float64, 0.5), x(P::subtract, rough, whole));
  return x(P::select, x(P::equal, rough, zero), x(P::copysign, zero, x(P::divide, a, b)),
           x(P::select, is_short, x(P::add, whole, one), whole));
}

ValueId on_floats(Builder& builder, Op op, ValueId a, ValueId b) {
  switch (op) {
    case Op::add: return builder.map(P::add, {a, b});
    case Op::subtract: return builder.map(P::subtract, {a, b});
    case Op::multiply: return builder.map(P::multiply, {a, b});
    case Op::divide:
    case Op::floor_divide:
    case Op::remainder: return float_division(builder, op, a, b);
    case Op::power: return call_c_math(builder, "pow", {a, b});
    case Op::negative: return builder.map(P::negate, {a});
    case Op::positive: return a;
    case Op::absolute: return builder.map(P::absolute, {a});
    default: throw Unsupported(Why::float_operator);
  }
}

Size integer_operand(Tracer& tracer, Var operand) {
  if (const auto* constant = tracer.as<var::Constant>(operand);
      constant != nullptr && scalar_type_of(tracer, operand)) {
    return constant->value.cast<int64_t>();
  }
  return integer_from(tracer, scalar_value_of(tracer, operand));
}

/// Python compares and divides ints exactly, so they may become floats only while that loses nothing.
ValueId exact_float_of(Tracer& tracer, Var operand) {
  constexpr int64_t limit = int64_t{1} << 53;
  if (python_dtype(tracer, operand) == DType::int64) {
    const Size whole = integer_operand(tracer, operand);
    for (const auto& [low, high] : {std::pair<Size, Size>(-limit, whole), {whole, limit}}) {
      Integers{tracer.builder}.require(P::less_equal, low, high, Why::int_inexact_as_float);
    }
  }
  return float_of(tracer, operand);
}

Var with_floats(Tracer& tracer, Op op, Var left, Var right, bool must_be_exact) {
  const auto convert = must_be_exact ? exact_float_of : float_of;
  const ValueId a = convert(tracer, left);
  const ValueId b = convert(tracer, right);
  if (!is_comparison(op)) return runtime(tracer, on_floats(tracer.builder, op, a, b));
  const auto [primitive, is_swapped] = comparison_for(op);
  return runtime(tracer, tracer.builder.map(primitive, is_swapped ? Values{b, a} : Values{a, b}));
}

}  // namespace

Size checked_product(Builder& builder, const Size& left, const Size& right) {
  const Integers x{builder};
  Size exact = left * right;
  if (x.is_safe(exact)) return exact;
  const auto as_float = [&](const Size& size) { return builder.cast(builder.integer(size), DType::float64); };
  const ValueId rough =
      builder.map(P::absolute, {builder.map(P::multiply, {as_float(left), as_float(right)})});
  // Just under 2**63, by more than the floats can be off.
  builder.check(builder.map(P::less, {rough, builder.number(DType::float64, 0x1.fffffffffp62)}),
                Why::int_overflow);
  return builder.assume(x(P::multiply, left, right), builder.bounds(exact));
}

Size floor_quotient(Builder& builder, const Size& dividend, const Size& divisor) {
  if (divisor == 1) return dividend;
  if (!dividend.is_constant() || !divisor.is_constant()) {
    return quotient_and_remainder(builder, dividend, divisor).first;
  }
  return owned(PyNumber_FloorDivide(py::int_(dividend.value()).ptr(), py::int_(divisor.value()).ptr()))
      .cast<int64_t>();
}

ValueId call_c_math(Builder& builder, std::string_view name, const Values& operands) {
  const bool squares = builder.math == Math::fast && name == "pow" &&
                       builder.constant_of(operands[1]) == Scalar::of(DType::float64, 2);
  ValueId result = 0;
  if (squares || name == "sqrt") {
    result = squares ? builder.map(P::multiply, {operands[0], operands[0]}) : builder.map(P::sqrt, operands);
  } else {
    result = builder.call({.math_name = name}, operands, DType::float64);
  }
  const ValueId is_finite =
      builder.map(P::less, {builder.map(P::absolute, {result}), builder.number(DType::float64, HUGE_VAL)});
  builder.check(builder.map(P::bit_or, {is_finite, builder.map(P::not_equal, {operands[0], operands[0]})}),
                Reason(Why::result_not_finite, name));
  return result;
}

Var operate_at_run_time(Tracer& tracer, Op op, const Vars& operands) {
  const auto is_runtime = [&](Var each) { return tracer.as<var::Runtime>(each) != nullptr; };
  const std::optional<DType> first = python_dtype(tracer, operands.front());
  const std::optional<DType> second = python_dtype(tracer, operands.back());
  if (!first || !second || std::ranges::none_of(operands, is_runtime)) return nullptr;
  Builder& builder = tracer.builder;
  tracer.begin_op("");
  if (first == DType::float64 || second == DType::float64) {
    return with_floats(tracer, op, operands.front(), operands.back(), is_comparison(op));
  }
  if (op == Op::divide) return with_floats(tracer, op, operands[0], operands[1], true);
  if (op == Op::invert && first == DType::boolean) {
    throw Unsupported(Why::inverted_bool);
  }
  if (first == DType::boolean && second == DType::boolean && op >= Op::bit_and && op <= Op::bit_xor) {
    const Primitive primitive =
        std::array{P::bit_and, P::bit_or, P::bit_xor}[static_cast<int>(op) - static_cast<int>(Op::bit_and)];
    const ValueId left = scalar_value_of(tracer, operands[0]);
    return runtime(tracer, builder.scalar(primitive, {left, scalar_value_of(tracer, operands[1])}));
  }
  const Size a = integer_operand(tracer, operands.front());
  const Size b = integer_operand(tracer, operands.back());
  if (op == Op::power && builder.bounds(b).high < 0) {
    return with_floats(tracer, op, operands[0], operands[1], false);
  }
  if (!is_comparison(op)) return from_size(tracer, on_integers(builder, op, a, b));
  const auto [primitive, is_swapped] = comparison_for(op);
  return runtime(tracer, is_swapped ? builder.compare(primitive, b, a) : builder.compare(primitive, a, b));
}

}  // namespace jitscope::python
