#pragma once

// What CUDA C++ has built in, for the host's compiler. The double of NVRTC puts it in front of each program.

#include "tests/doubles/cuda/machine.h"

#define __global__
#define __shared__ static
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx (gpu_double::machine->thread)
#define blockIdx (gpu_double::machine->block)
#define blockDim (gpu_double::machine->block_size)
#define memcpy __builtin_memcpy

#define UNARY(name)               \
  extern "C" double name(double); \
  extern "C" float name##f(float);
#define BINARY(name)                      \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float);
// clang-format off
UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(cbrt) UNARY(erf) UNARY(erfc)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(pow) BINARY(atan2) BINARY(hypot) BINARY(copysign) BINARY(fmod)
extern "C" double fma(double, double, double);
// clang-format on
extern "C" float fmaf(float, float, float);

namespace gpu_double {

static const Machine* machine;

template <class T>
constexpr bool is_pointer = false;
template <class T>
constexpr bool is_pointer<T*> = true;

template <class Function, Function* function>
struct Entry;

template <class... Parameters, void (*function)(Parameters...)>
struct Entry<void(Parameters...), function> {
  static_assert(((sizeof(Parameters) == 8) && ...), "this double only passes words");

  /// Braces evaluate their items in order.
  explicit Entry(Parameters... arguments) { function(arguments...); }

  static constexpr KernelEntry with(char* shared_memory) {
    return {[](const Machine* running, const unsigned long long* words) {
              machine = running;
              Entry{Parameters(*words++)...};
            },
            sizeof...(Parameters),
            [](unsigned parameter) {
              const bool pointers[] = {is_pointer<Parameters>...};
              return pointers[parameter];
            },
            shared_memory};
  }
};

}  // namespace gpu_double

inline void __syncthreads() { gpu_double::machine->barrier(0); }
inline void __syncwarp(unsigned mask) { gpu_double::machine->barrier(mask); }
inline unsigned __shfl_xor_sync(unsigned mask, unsigned word, int distance) {
  return gpu_double::machine->exchange(mask, word, distance);
}

inline unsigned atomicMax(unsigned* place, unsigned offered) {
  unsigned seen = __atomic_load_n(place, __ATOMIC_RELAXED);
  while (seen < offered &&
         !__atomic_compare_exchange_n(place, &seen, offered, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return seen;
}

// The PTX instructions that kernels use.
inline float ptx_cvt_f32_f16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short ptx_cvt_rn_f16_f32(float x) { return __builtin_bit_cast(unsigned short, _Float16(x)); }
inline unsigned short ptx_cvt_rn_f16_f64(double x) { return __builtin_bit_cast(unsigned short, _Float16(x)); }
