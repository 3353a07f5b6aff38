#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

/// Arithmetic with more bits than a float64 has. Nothing here branches or raises a flag of its own, so a loop
/// over it is vectorised, for whichever processor its caller is compiled.
namespace jitscope::float_pairs {

/// A number as the sum of a float and a much smaller one.
struct Pair {
  double high;
  double low;
};

constexpr Pair pair_of(long double value) {
  return {static_cast<double>(value), static_cast<double>(value - static_cast<double>(value))};
}

[[gnu::always_inline]] inline Pair times(Pair x, Pair y) {
  const double high = x.high * y.high;
  return {high, std::fma(x.high, y.low, std::fma(x.low, y.high, std::fma(x.high, y.high, -high)))};
}

/// `x` is the larger.
[[gnu::always_inline]] inline Pair plus(Pair x, Pair y) {
  const double high = x.high + y.high;
  return {high, (x.high - high) + y.high + (x.low + y.low)};
}

[[gnu::always_inline]] inline double pick(uint64_t mask, double if_set, double otherwise) {
  return std::bit_cast<double>((std::bit_cast<uint64_t>(if_set) & mask) |
                               (std::bit_cast<uint64_t>(otherwise) & ~mask));
}

[[gnu::always_inline]] inline uint64_t mask_of(bool truth) { return -static_cast<uint64_t>(truth); }

/// By its bits, since a comparison of floats could raise a flag.
[[gnu::always_inline]] inline bool is_smaller(double x, double limit) {
  return std::bit_cast<int64_t>(std::abs(x)) < std::bit_cast<int64_t>(limit);
}

/// The nearest float. It `is_clear` if the pair lies over `margin` ULP from the middle between two floats.
[[gnu::always_inline]] inline double rounded(Pair x, double margin, bool& is_clear) {
  const double result = x.high + x.low;
  const double lost = (x.high - result) + x.low;
  // Adding it changes nothing only if it is under half of the gap on that side.
  is_clear =
      std::bit_cast<int64_t>(std::fma(lost, 0.5 / (0.5 - margin), result)) == std::bit_cast<int64_t>(result);
  return result;
}

}  // namespace jitscope::float_pairs
