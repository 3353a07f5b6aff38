#include "engine/runtime/host/item_arithmetic.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "engine/core/errors.h"

namespace jitscope {
namespace {

using P = Primitive;

[[noreturn]] void refuse(Primitive primitive, DType dtype) {
  throw InternalError("no arithmetic for " + std::string(name_of(primitive)) + " on " +
                      std::string(name_of(dtype)));
}

Scalar truth(bool holds) { return {DType::boolean, holds ? 1U : 0U}; }

Scalar wrapped(DType dtype, uint64_t bits) {
  return {dtype, bits & (dtype == DType::boolean ? 1 : ~uint64_t{0} >> (64 - 8 * item_bytes(dtype)))};
}

/// Any byte but 0 is true.
int64_t integer_of(const Scalar& value) {
  return value.dtype == DType::boolean ? truth(value.bits != 0).as_integer() : value.as_integer();
}

Scalar on_integers(Primitive primitive, DType dtype, int64_t x, int64_t y) {
  const auto left = static_cast<uint64_t>(x);
  const auto right = static_cast<uint64_t>(y);
  const bool is_less = is_signed(dtype) ? x < y : left < right;
  const bool shifts_all_out = std::cmp_greater_equal(right, 8 * item_bytes(dtype));
  switch (primitive) {
    case P::add:
    case P::checked_add: return wrapped(dtype, left + right);
    case P::subtract:
    case P::checked_subtract: return wrapped(dtype, left - right);
    case P::multiply:
    case P::checked_multiply: return wrapped(dtype, left * right);
    case P::divide: return wrapped(dtype, is_signed(dtype) ? x / y : left / right);
    case P::negate: return wrapped(dtype, -left);
    case P::absolute: return wrapped(dtype, is_signed(dtype) && x < 0 ? -left : left);
    case P::maximum: return wrapped(dtype, is_less ? right : left);
    case P::minimum: return wrapped(dtype, is_less ? left : right);
    case P::bit_and: return wrapped(dtype, left & right);
    case P::bit_or: return wrapped(dtype, left | right);
    case P::bit_xor: return wrapped(dtype, left ^ right);
    case P::bit_not: return wrapped(dtype, ~left);
    case P::shift_left: return wrapped(dtype, shifts_all_out ? 0 : left << right);
    case P::shift_right:
      if (is_signed(dtype)) return wrapped(dtype, x >> std::min<uint64_t>(right, 63));
      return wrapped(dtype, shifts_all_out ? 0 : left >> right);
    case P::equal: return truth(x == y);
    case P::not_equal: return truth(x != y);
    case P::less: return truth(is_less);
    case P::less_equal: return truth(is_less || x == y);
    default: refuse(primitive, dtype);
  }
}

/// A float64 has over twice the digits of a narrower float, so rounding twice gives the same as once.
Scalar on_floats(Primitive primitive, DType dtype, double x, double y) {
  // In NumPy's float16 loops, unlike its others, the first of two zeros wins.
  const bool x_wins_anyway = std::isnan(x) || (dtype == DType::float16 && x == y);
  switch (primitive) {
    case P::add: return Scalar::of(dtype, x + y);
    case P::subtract: return Scalar::of(dtype, x - y);
    case P::multiply: return Scalar::of(dtype, x * y);
    case P::divide: return Scalar::of(dtype, x / y);
    case P::negate: return Scalar::of(dtype, -x);
    case P::absolute: return Scalar::of(dtype, std::abs(x));
    case P::copysign: return Scalar::of(dtype, std::copysign(x, y));
    case P::sqrt: return Scalar::of(dtype, std::sqrt(x));
    case P::floor: return Scalar::of(dtype, std::floor(x));
    case P::ceil: return Scalar::of(dtype, std::ceil(x));
    case P::trunc: return Scalar::of(dtype, std::trunc(x));
    case P::rint: return Scalar::of(dtype, std::nearbyint(x));
    case P::maximum: return Scalar::of(dtype, x_wins_anyway || x > y ? x : y);
    case P::minimum: return Scalar::of(dtype, x_wins_anyway || x < y ? x : y);
    case P::equal: return truth(x == y);
    case P::not_equal: return truth(x != y);
    case P::less: return truth(x < y);
    case P::less_equal: return truth(x <= y);
    case P::make_complex: return from_complex(result_dtype(primitive, dtype), {x, y});
    default: refuse(primitive, dtype);
  }
}

/// Smith's method.
template <class Real>
std::complex<Real> quotient(Real a, Real b, Real c, Real d) {
  if (c == 0 && d == 0) return {a / std::abs(c), b / std::abs(c)};
  const bool real_leads = std::abs(c) >= std::abs(d);
  const Real ratio = real_leads ? d / c : c / d;
  const Real scale = 1 / (real_leads ? c + d * ratio : d + c * ratio);
  if (real_leads) return {(a + b * ratio) * scale, (b - a * ratio) * scale};
  return {(b + a * ratio) * scale, (b * ratio - a) * scale};
}

template <class Real>
Scalar on_complex(Primitive primitive, DType dtype, std::complex<double> x, std::complex<double> y) {
  const auto a = static_cast<Real>(x.real());
  const auto b = static_cast<Real>(x.imag());
  const auto c = static_cast<Real>(y.real());
  const auto d = static_cast<Real>(y.imag());
  switch (primitive) {
    case P::add: return from_complex(dtype, x + y);
    case P::subtract: return from_complex(dtype, x - y);
    case P::negate: return from_complex(dtype, -x);
    case P::multiply: return from_complex(dtype, {std::fma(a, c, -(b * d)), std::fma(a, d, b * c)});
    case P::divide: return from_complex(dtype, quotient(a, b, c, d));
    case P::absolute: return Scalar::of(part_dtype(dtype), std::hypot(a, b));
    case P::real_part: return Scalar::of(part_dtype(dtype), a);
    case P::imaginary_part: return Scalar::of(part_dtype(dtype), b);
    case P::equal: return truth(x == y);
    case P::not_equal: return truth(x != y);
    default: refuse(primitive, dtype);
  }
}

/// Out of range, it gives what x86-64 does.
uint64_t truncated(double value, DType to) {
  if (to == DType::uint64 && value >= 0x1p63) return value < 0x1p64 ? static_cast<uint64_t>(value) : 0;
  const double limit = item_bytes(to) == 8 || to == DType::uint32 ? 0x1p63 : 0x1p31;
  return static_cast<int64_t>(std::abs(value) < limit ? value : -limit);
}

Scalar converted(const Scalar& value, DType to) {
  if (is_inexact(value.dtype)) {
    if (to == DType::boolean) return truth(as_complex(value) != 0.0);
    return is_inexact(to) ? from_complex(to, as_complex(value))
                          : wrapped(to, truncated(value.as_double(), to));
  }
  const int64_t integer = integer_of(value);
  if (to == DType::boolean) return truth(integer != 0);
  if (!is_inexact(to)) return wrapped(to, integer);
  // Through a float64, a large integer would round twice.
  const auto as = [&]<class Real>(Real /*type*/) -> double {
    return is_signed(value.dtype) ? static_cast<Real>(integer)
                                  : static_cast<Real>(static_cast<uint64_t>(integer));
  };
  return from_complex(to, part_dtype(to) == DType::float32 ? as(float{}) : as(double{}));
}

}  // namespace

std::complex<double> as_complex(const Scalar& value) {
  if (!is_complex(value.dtype)) return value.as_double();
  const uint64_t imaginary = value.dtype == DType::complex64 ? value.bits >> 32 : value.high_bits;
  return {value.as_double(), Scalar{part_dtype(value.dtype), imaginary}.as_double()};
}

Scalar from_complex(DType dtype, std::complex<double> value) {
  Scalar result = Scalar::of(dtype, value.real());
  if (dtype == DType::complex64) result.bits |= Scalar::of(DType::float32, value.imag()).bits << 32;
  if (dtype == DType::complex128) result.high_bits = Scalar::of(DType::float64, value.imag()).bits;
  return result;
}

Scalar compute_item(Primitive primitive, std::span<const Scalar> operands, DType result) {
  const Scalar& x = operands.front();
  const Scalar& y = operands.back();
  if (primitive == P::copy) return x;
  if (primitive == P::cast) return converted(x, result);
  if (primitive == P::select) return x.bits != 0 ? operands[1] : y;
  if (is_float(x.dtype)) return on_floats(primitive, x.dtype, x.as_double(), y.as_double());
  if (!is_complex(x.dtype)) return on_integers(primitive, x.dtype, integer_of(x), integer_of(y));
  return (x.dtype == DType::complex64 ? on_complex<float> : on_complex<double>)(primitive, x.dtype,
                                                                                as_complex(x), as_complex(y));
}

}  // namespace jitscope
