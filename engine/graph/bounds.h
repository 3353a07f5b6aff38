#pragma once

#include <cstdint>
#include <limits>

namespace jitscope {

/// The closed range in which an integer is known to lie. A long double holds every int64 exactly, and goes on
/// past them.
struct Bounds {
  long double low = std::numeric_limits<int64_t>::min();
  long double high = std::numeric_limits<int64_t>::max();

  [[nodiscard]] bool is_within(const Bounds& other) const { return low >= other.low && high <= other.high; }
  [[nodiscard]] bool fits_int64() const { return is_within({}); }
};

}  // namespace jitscope
