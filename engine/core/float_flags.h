#pragma once

#include <cfenv>

namespace jitscope {

/// A set of the four floating-point errors that NumPy reports, as the FE_ constants.
using FloatFlags = int;

inline constexpr FloatFlags all_float_flags = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID;

/// Reads and clears this thread's flags.
inline FloatFlags take_float_flags() {
  const FloatFlags raised = std::fetestexcept(all_float_flags);
  // Clearing costs several times as much as testing.
  if (raised != 0) std::feclearexcept(all_float_flags);
  return raised;
}

}  // namespace jitscope
