#pragma once

#include <cfenv>

namespace jitscope {

/// A set of the four floating-point errors that NumPy reports, as the FE_ constants.
using FloatFlags = int;

inline constexpr FloatFlags all_float_flags = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID;

/// Reads and clears this thread's flags.
inline FloatFlags take_float_flags() {
#ifdef __x86_64__
  // As fetestexcept, without the call. Both units' registers have the FE_ constants' bits.
  unsigned short x87 = 0;
  unsigned sse = 0;
  // Without the &, the address of `sse` may lie in the register that the first instruction overwrites.
  asm volatile("fnstsw %0; stmxcsr %1" : "=&a"(x87), "=m"(sse) : : "memory");
  const auto raised = static_cast<FloatFlags>((x87 | sse) & all_float_flags);
#else
  const FloatFlags raised = std::fetestexcept(all_float_flags);
#endif
  // Clearing costs several times as much as testing.
  if (raised != 0) std::feclearexcept(all_float_flags);
  return raised;
}

}  // namespace jitscope
