#include "engine/python/capture/python_complex.h"

#include <algorithm>
#include <cmath>

#include "engine/python/capture/python_arithmetic.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using P = Primitive;

struct Parts {
  ValueId real = 0;
  ValueId imaginary = 0;
  /// It stands for a float or an int.
  bool is_real = false;
};

/// From 3.14, a real operand does not become a complex one first, which shows in the signs of zeros.
bool keeps_reals_real() {
  const py::object sum =
      owned(PyNumber_Add(owned(PyComplex_FromDoubles(0, -0.0)).ptr(), py::float_(0.0).ptr()));
  return std::signbit(PyComplex_ImagAsDouble(sum.ptr()));
}

/// Some compilers fuse CPython's products with their sums.
bool rounds_each_product() {
  const py::object number = owned(PyComplex_FromDoubles(0.1, 0.1));
  return PyComplex_RealAsDouble(owned(PyNumber_Multiply(number.ptr(), number.ptr())).ptr()) == 0;
}

bool is_python_complex(Tracer& tracer, Var variable) {
  const auto* constant = tracer.as<var::Constant>(variable);
  return constant != nullptr ? PyComplex_CheckExact(constant->value.ptr())
                             : tracer.as<var::Complex>(variable) != nullptr;
}

class ComplexArithmetic {
 public:
  explicit ComplexArithmetic(Tracer& tracer) : tracer_(tracer), builder_(tracer.builder) {}

  Parts parts_of(Var variable) {
    if (const auto* number = tracer_.as<var::Complex>(variable)) {
      const ValueId real = float_of(tracer_, number->real);
      return {real, float_of(tracer_, number->imaginary)};
    }
    if (!is_python_complex(tracer_, variable)) {
      return {float_of(tracer_, variable), number(0), keeps_reals_real()};
    }
    const Py_complex value = PyComplex_AsCComplex(tracer_.as<var::Constant>(variable)->value.ptr());
    return {number(value.real), number(value.imag)};
  }

  Var variable_of(const Parts& parts) {
    return tracer_.make(var::Complex{runtime(tracer_, parts.real), runtime(tracer_, parts.imaginary)});
  }

  Var checked(const Parts& parts) {
    const auto is_finite = [&](ValueId part) {
      return x(P::less, builder_.map(P::absolute, {part}), number(HUGE_VAL));
    };
    builder_.check(x(P::bit_and, is_finite(parts.real), is_finite(parts.imaginary)),
                   {Why::result_not_finite, "a complex operator"});
    return variable_of(parts);
  }

  Parts sum(P sign, const Parts& a, const Parts& b) {
    const ValueId real = x(sign, a.real, b.real);
    if (b.is_real) return {real, a.imaginary};
    if (a.is_real) return {real, sign == P::add ? b.imaginary : negated(b.imaginary)};
    return {real, x(sign, a.imaginary, b.imaginary)};
  }

  Parts product(const Parts& a, const Parts& b) {
    if (a.is_real) return product(b, a);
    if (b.is_real) return {x(P::multiply, a.real, b.real), x(P::multiply, a.imaginary, b.real)};
    return {x(P::subtract, x(P::multiply, a.real, b.real), x(P::multiply, a.imaginary, b.imaginary)),
            x(P::add, x(P::multiply, a.real, b.imaginary), x(P::multiply, a.imaginary, b.real))};
  }

  /// Smith's method, which divides by the larger part of `b` first.
  Parts quotient(const Parts& a, const Parts& b) {
    if (b.is_real) return {x(P::divide, a.real, b.real), x(P::divide, a.imaginary, b.real)};
    if (a.is_real) throw Unsupported(Why::python_complex);
    const ValueId is_wide =
        x(P::less_equal, builder_.map(P::absolute, {b.imaginary}), builder_.map(P::absolute, {b.real}));
    const auto pick = [&](ValueId if_wide, ValueId otherwise) {
      return builder_.map(P::select, {is_wide, if_wide, otherwise});
    };
    const ValueId larger = pick(b.real, b.imaginary);
    const ValueId smaller = pick(b.imaginary, b.real);
    const ValueId ratio = x(P::divide, smaller, larger);
    const ValueId divisor = x(P::add, larger, x(P::multiply, smaller, ratio));
    const ValueId of_real = x(P::multiply, a.real, ratio);
    const ValueId of_imaginary = x(P::multiply, a.imaginary, ratio);
    // An infinite `b` could give a finite result.
    checked(b);
    return {x(P::divide, pick(x(P::add, a.real, of_imaginary), x(P::add, of_real, a.imaginary)), divisor),
            x(P::divide, pick(x(P::subtract, a.imaginary, of_real), x(P::subtract, of_imaginary, a.real)),
              divisor)};
  }

  /// By squaring, from the lowest bit up.
  Parts power(Parts base, int64_t exponent) {
    Parts result{number(1), number(0)};
    for (; exponent > 0; exponent /= 2) {
      if (exponent % 2 == 1) result = product(result, base);
      base = product(base, base);
    }
    return result;
  }

  ValueId x(P primitive, ValueId left, ValueId right) { return builder_.map(primitive, {left, right}); }
  ValueId negated(ValueId part) { return builder_.map(P::negate, {part}); }

 private:
  ValueId number(double value) { return builder_.number(DType::float64, value); }

  Tracer& tracer_;
  Builder& builder_;
};

}  // namespace

Var operate_on_complex(Tracer& tracer, Operator op, const Vars& operands) {
  const bool is_left_complex = is_python_complex(tracer, operands.front());
  if (!is_left_complex && !is_python_complex(tracer, operands.back())) return nullptr;
  // A float64 scalar is a Python float too, so a complex on its left answers first.
  const auto is_number = [&](Var each) {
    return is_python_complex(tracer, each) || python_dtype(tracer, each) ||
           (is_left_complex && scalar_type_of(tracer, each) == ScalarType{DType::float64, true});
  };
  const auto is_constant = [&](Var each) { return tracer.as<var::Constant>(each) != nullptr; };
  if (!std::ranges::all_of(operands, is_number) || std::ranges::all_of(operands, is_constant) ||
      tracer.options.single_op) {
    return nullptr;
  }
  if (!rounds_each_product()) throw Unsupported(Why::python_complex);
  tracer.begin_op("");
  ComplexArithmetic on(tracer);
  const Parts a = on.parts_of(operands.front());
  const Parts b = on.parts_of(operands.back());
  switch (op) {
    case Operator::add: return on.checked(on.sum(P::add, a, b));
    case Operator::subtract: return on.checked(on.sum(P::subtract, a, b));
    case Operator::multiply: return on.checked(on.product(a, b));
    case Operator::divide: return on.checked(on.quotient(a, b));
    case Operator::negative: return on.variable_of({on.negated(a.real), on.negated(a.imaginary)});
    case Operator::absolute:
      return runtime(tracer, call_c_math(tracer.builder, "hypot", {a.real, a.imaginary}));
    default: break;
  }
  constexpr int64_t highest_power_by_squaring = 100;
  if (op == Operator::power && is_left_complex && python_dtype(tracer, operands[1]) == DType::int64) {
    const int64_t exponent = tracer.integer_of(operands[1], "an exponent");
    if (exponent > 0 && exponent <= highest_power_by_squaring) return on.checked(on.power(a, exponent));
  }
  throw Unsupported(Why::python_complex);
}

Var make_complex(Tracer& tracer, const Vars& parts) {
  const auto is_real = [&](Var each) {
    const std::optional<ScalarType> type = scalar_type_of(tracer, each);
    return type && !is_complex(type->dtype) && !type->is_tensor;
  };
  const auto is_constant = [&](Var each) { return tracer.as<var::Constant>(each) != nullptr; };
  if (parts.size() > 2 || !std::ranges::all_of(parts, is_real) || std::ranges::all_of(parts, is_constant)) {
    return nullptr;
  }
  const ValueId real = float_of(tracer, parts[0]);
  const ValueId imaginary =
      parts.size() == 2 ? float_of(tracer, parts[1]) : tracer.builder.number(DType::float64, 0);
  return ComplexArithmetic(tracer).variable_of({real, imaginary});
}

Var conjugate_of(Tracer& tracer, const var::Complex& number) {
  tracer.begin_op("");
  const ValueId imaginary = tracer.builder.map(P::negate, {float_of(tracer, number.imaginary)});
  return tracer.make(var::Complex{number.real, runtime(tracer, imaginary)});
}

}  // namespace jitscope::python
