#pragma once

#include <cstdint>
#include <string>

#include "engine/core/dtype.h"

namespace jitscope {

/// One typed number, held as the bits that an array of its dtype would store.
struct Scalar {
  DType dtype = DType::boolean;
  uint64_t bits = 0;
  /// The imaginary part of a complex128, which alone is wider than `bits`.
  uint64_t high_bits = 0;

  /// Converts as a C cast would.
  static Scalar of(DType dtype, double value);
  static Scalar from_memory(DType dtype, const void* item);
  /// The identities of maximum and minimum: infinities for floats. Complex numbers have none.
  static Scalar lowest(DType dtype);
  static Scalar highest(DType dtype);

  /// Only for integers and bools. A uint64 above the int64 range wraps.
  [[nodiscard]] int64_t as_integer() const;
  /// Of a complex number, the real part.
  [[nodiscard]] double as_double() const;

  bool operator==(const Scalar&) const = default;
};

std::string to_string(const Scalar& scalar);

}  // namespace jitscope
