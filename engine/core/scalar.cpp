#include "engine/core/scalar.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <limits>

namespace jitscope {
namespace {

static_assert(std::endian::native == std::endian::little, "Scalar::bits holds an item in its low bytes");

constexpr double infinity = std::numeric_limits<double>::infinity();

uint64_t all_ones(DType dtype) { return ~uint64_t{0} >> (64 - 8 * item_bytes(dtype)); }

}  // namespace

Scalar Scalar::of(DType dtype, double value) {
  if (dtype == DType::float64) return {dtype, std::bit_cast<uint64_t>(value)};
  if (dtype == DType::float32) return {dtype, std::bit_cast<uint32_t>(static_cast<float>(value))};
  if (dtype == DType::boolean) return {dtype, value != 0 ? 1U : 0U};
  return {dtype, static_cast<uint64_t>(static_cast<int64_t>(value)) & all_ones(dtype)};
}

Scalar Scalar::from_memory(DType dtype, const void* item) {
  Scalar scalar{dtype, 0};
  std::memcpy(&scalar.bits, item, item_bytes(dtype));
  return scalar;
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
  if (dtype == DType::float64) return std::bit_cast<double>(bits);
  if (dtype == DType::float32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return is_signed(dtype) ? static_cast<double>(as_integer()) : static_cast<double>(bits);
}

std::string to_string(const Scalar& scalar) {
  if (scalar.dtype == DType::float32) return fmt::format("{}", static_cast<float>(scalar.as_double()));
  if (scalar.dtype == DType::float64) return fmt::format("{}", scalar.as_double());
  return is_signed(scalar.dtype) ? std::to_string(scalar.as_integer()) : std::to_string(scalar.bits);
}

}  // namespace jitscope
