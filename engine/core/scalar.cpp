#include "engine/core/scalar.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace jitscope {
namespace {

static_assert(std::endian::native == std::endian::little, "Scalar::bits holds an item in its low bytes");

constexpr double infinity = std::numeric_limits<double>::infinity();

uint64_t all_ones(DType dtype) { return ~uint64_t{0} >> (64 - 8 * item_bytes(dtype)); }

constexpr int half_fraction_bits = 10;
constexpr int least_half_exponent = -14;
constexpr uint64_t half_sign = 0x8000;
constexpr uint64_t half_infinity = 0x7c00;
constexpr uint64_t half_nan = 0x7e00;

uint64_t half_from(double value) {
  const uint64_t sign = std::signbit(value) ? half_sign : 0;
  if (!std::isfinite(value)) return sign | (std::isnan(value) ? half_nan : half_infinity);
  if (value == 0) return sign;
  const int exponent = std::max(std::ilogb(value), least_half_exponent);
  const double significand = std::nearbyint(std::ldexp(std::abs(value), half_fraction_bits - exponent));
  // The significand's leading one carries into the exponent field, and a subnormal has none.
  const uint64_t field = static_cast<uint64_t>(exponent - least_half_exponent) << half_fraction_bits;
  return sign | std::min(field + static_cast<uint64_t>(significand), half_infinity);
}

double half_value(uint64_t bits) {
  const double sign = (bits & half_sign) != 0 ? -1 : 1;
  bits &= ~half_sign;
  if (bits > half_infinity) return std::numeric_limits<double>::quiet_NaN();
  if (bits == half_infinity) return sign * infinity;
  const uint64_t steps = std::max<uint64_t>(bits >> half_fraction_bits, 1) - 1;
  return sign * std::ldexp(static_cast<double>(bits - (steps << half_fraction_bits)),
                           static_cast<int>(steps) + least_half_exponent - half_fraction_bits);
}

}  // namespace

Scalar Scalar::of(DType dtype, double value) {
  if (is_complex(dtype)) return {dtype, of(part_dtype(dtype), value).bits};
  if (dtype == DType::float16) return {dtype, half_from(value)};
  if (dtype == DType::float64) return {dtype, std::bit_cast<uint64_t>(value)};
  if (dtype == DType::float32) return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
  if (dtype == DType::boolean) return {dtype, value != 0 ? 1U : 0U};
  return {dtype, static_cast<uint64_t>(static_cast<int64_t>(value)) & all_ones(dtype)};
}

Scalar Scalar::from_memory(DType dtype, const void* item) {
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(), item, item_bytes(dtype));
  return {dtype, words[0], words[1]};
}

Scalar Scalar::lowest(DType dtype) {
  if (is_float(dtype)) return of(dtype, -infinity);
  return {dtype, is_signed(dtype) ? (all_ones(dtype) >> 1) + 1 : 0};
}

Scalar Scalar::highest(DType dtype) {
  if (is_float(dtype)) return of(dtype, infinity);
  if (dtype == DType::boolean) return {dtype, 1};
  return {dtype, is_signed(dtype) ? all_ones(dtype) >> 1 : all_ones(dtype)};
}

int64_t Scalar::as_integer() const {
  const int64_t unused_bits = is_signed(dtype) ? 64 - 8 * item_bytes(dtype) : 0;
  return static_cast<int64_t>(bits << unused_bits) >> unused_bits;
}

double Scalar::as_double() const {
  if (dtype == DType::float16) return half_value(bits);
  if (part_dtype(dtype) == DType::float64) return std::bit_cast<double>(bits);
  if (part_dtype(dtype) == DType::float32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return is_signed(dtype) ? static_cast<double>(as_integer()) : static_cast<double>(bits);
}

std::string to_string(const Scalar& scalar) {
  if (is_complex(scalar.dtype)) {
    const DType part = part_dtype(scalar.dtype);
    const uint64_t imaginary = part == DType::float32 ? scalar.bits >> 32 : scalar.high_bits;
    return fmt::format("complex({}, {})", to_string({part, scalar.bits}), to_string({part, imaginary}));
  }
  if (scalar.dtype == DType::float64) return fmt::format("{}", scalar.as_double());
  if (is_float(scalar.dtype)) return fmt::format("{}", static_cast<float>(scalar.as_double()));
  return is_signed(scalar.dtype) ? std::to_string(scalar.as_integer()) : std::to_string(scalar.bits);
}

}  // namespace jitscope
