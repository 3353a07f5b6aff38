#pragma once

#include <cstdint>
#include <cstdlib>

namespace jitscope {

/// A time that was worked out and not measured. It is taken to lie within `margin_ns` of `ns`.
struct Estimate {
  int64_t ns = 0;
  int64_t margin_ns = 0;

  [[nodiscard]] int64_t low_ns() const { return ns - margin_ns; }
  [[nodiscard]] int64_t high_ns() const { return ns + margin_ns; }
  [[nodiscard]] bool may_be_zero() const { return std::abs(ns) <= margin_ns; }
  /// The errors of one recording go together, so margins add up.
  Estimate& operator+=(const Estimate& other) {
    ns += other.ns;
    margin_ns += other.margin_ns;
    return *this;
  }
};

}  // namespace jitscope
