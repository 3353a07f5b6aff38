#pragma once

#include <string_view>

namespace jitscope::cuda {

/// What generated kernels are written with. NVRTC has no headers, so it defines all that it uses. Each
/// primitive is a function of its name.
inline constexpr std::string_view prelude = R"cuda(
namespace jitscope {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
struct f16 { u16 bits; };
template <class Real> struct Complex { Real re, im; };
using c64 = Complex<f32>;
using c128 = Complex<f64>;

template <class A, class B> constexpr bool is = false;
template <class A> constexpr bool is<A, A> = true;
template <class T> constexpr bool is_real = is<T, f32> || is<T, f64>;
template <class T> constexpr bool is_complex = is<T, c64> || is<T, c128>;
template <class T> constexpr bool is_signed = is<T, i8> || is<T, i16> || is<T, i32> || is<T, i64>;

template <class T> inline T from_bits(u64 low, u64 high = 0) {
  const u64 words[] = {low, high};
  T value;
  memcpy(&value, words, sizeof(T));
  return value;
}

inline f32 widen(f16 x) { f32 wide; asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits)); return wide; }
inline f16 narrow(f32 x) { f16 half; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x)); return half; }
inline f16 narrow(f64 x) { f16 half; asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half.bits) : "d"(x)); return half; }

// The low bits of an integer. NVRTC would turn a 16-bit `0 - x` into neg.s16, which ptxas computes in 32 bits and
// may not narrow again, so that -32768 becomes +32768. The empty asm keeps the work in 32 bits, and the narrowing apart.
template <class T, class Wide> inline T wrapped(Wide x) {
  if constexpr (sizeof(T) < 4) {
    u32 word = u32(x);
    asm("" : "+r"(word));
    return T(word);
  } else return T(x);
}

// A bool is a u8 that is 0 or 1.
template <class T> inline u8 truth(T x) {
  if constexpr (is<T, f16>) return (x.bits & 0x7fff) != 0;
  else if constexpr (is_complex<T>) return x.re != 0 || x.im != 0;
  else return x != 0;
}

template <class To, class From> inline To cast(From x) {
  if constexpr (is<To, From>) return x;
  else if constexpr (is<From, f16>) return cast<To>(widen(x));
  else if constexpr (is_complex<From>) return {cast<decltype(To::re)>(x.re), cast<decltype(To::re)>(x.im)};
  else if constexpr (is_complex<To>) return {cast<decltype(To::re)>(x), 0};
  else if constexpr (is<To, f16> && is<From, f64>) return narrow(x);
  else if constexpr (is<To, f16>) return narrow(f32(x));
  else if constexpr (is_real<To>) return To(x);
  else if constexpr (!is_real<From>) return wrapped<To>(x);
  else {
    // Out of range, this gives what x86-64 does, where a GPU would saturate.
    if (is<To, u64> && x >= From(0x1p63)) return x < From(0x1p64) ? To(x) : To(0);
    if (sizeof(To) == 8 || is<To, u32>) return To(x > From(-0x1p63) && x < From(0x1p63) ? i64(x) : i64(1ULL << 63));
    return To(x > From(-0x1p31) && x < From(0x1p31) ? i32(x) : i32(1U << 31));
  }
}

#define REAL_FUNCTION(name, c_name) \
  inline f32 name(f32 x) { return ::c_name##f(x); } \
  inline f64 name(f64 x) { return ::c_name(x); } \
  inline f16 name(f16 x) { return narrow(name(widen(x))); }
REAL_FUNCTION(sqrt, sqrt)
REAL_FUNCTION(floor, floor)
REAL_FUNCTION(ceil, ceil)
REAL_FUNCTION(trunc, trunc)
REAL_FUNCTION(rint, rint)
inline f32 fused(f32 x, f32 y, f32 z) { return ::fmaf(x, y, z); }
inline f64 fused(f64 x, f64 y, f64 z) { return ::fma(x, y, z); }
inline f32 copysign(f32 x, f32 y) { return ::copysignf(x, y); }
inline f64 copysign(f64 x, f64 y) { return ::copysign(x, y); }
inline f16 copysign(f16 x, f16 y) { return {u16((x.bits & 0x7fff) | (y.bits & 0x8000))}; }

// Integers wrap, and float16 is computed in float32 and rounded, as in NumPy.
#define ARITHMETIC(name, symbol) \
  template <class T> inline T name(T x, T y) { \
    if constexpr (is<T, f16>) return narrow(widen(x) symbol widen(y)); \
    else if constexpr (is_real<T>) return x symbol y; \
    else return wrapped<T>(u64(x) symbol u64(y)); \
  } \
  template <class T> inline T checked_##name(T x, T y) { return name(x, y); }
ARITHMETIC(add, +)
ARITHMETIC(subtract, -)
ARITHMETIC(multiply, *)

#define COMPARISON(name, symbol) \
  template <class T> inline u8 name(T x, T y) { return x symbol y; } \
  inline u8 name(f16 x, f16 y) { return widen(x) symbol widen(y); }
COMPARISON(equal, ==)
COMPARISON(not_equal, !=)
COMPARISON(less, <)
COMPARISON(less_equal, <=)

template <class T> inline T divide(T x, T y) { return wrapped<T>(x / y); }
inline f16 divide(f16 x, f16 y) { return narrow(widen(x) / widen(y)); }
template <class T> inline T negate(T x) {
  if constexpr (is<T, f16>) return {u16(x.bits ^ 0x8000)};
  else if constexpr (is_complex<T>) return {-x.re, -x.im};
  else if constexpr (is_real<T>) return -x;
  else return wrapped<T>(0 - u64(x));
}
template <class T> inline T absolute(T x) {
  if constexpr (is<T, f16> || is_real<T>) return copysign(x, T{});
  else return is_signed<T> && i64(x) < 0 ? negate(x) : x;
}
template <class T> inline T maximum(T x, T y) { return x > y || x != x ? x : y; }
template <class T> inline T minimum(T x, T y) { return x < y || x != x ? x : y; }
inline f16 maximum(f16 x, f16 y) { return less_equal(y, x) || not_equal(x, x) ? x : y; }
inline f16 minimum(f16 x, f16 y) { return less_equal(x, y) || not_equal(x, x) ? x : y; }
template <class T> inline T select(u8 condition, T x, T y) { return condition ? x : y; }
template <class T> inline T bit_and(T x, T y) { return T(x & y); }
template <class T> inline T bit_or(T x, T y) { return T(x | y); }
template <class T> inline T bit_xor(T x, T y) { return T(x ^ y); }
template <class T> inline T bit_not(T x) { return T(~x); }
template <class T> inline T shift_left(T x, T count) { return u64(count) < 8 * sizeof(T) ? T(u64(x) << count) : T(0); }
template <class T> inline T shift_right(T x, T count) {
  return u64(count) < 8 * sizeof(T) ? T(x >> count) : T(is_signed<T> && i64(x) < 0 ? -1 : 0);
}

template <class R> inline R real_part(Complex<R> x) { return x.re; }
template <class R> inline R imaginary_part(Complex<R> x) { return x.im; }
template <class R> inline Complex<R> make_complex(R re, R im) { return {re, im}; }
template <class R> inline u8 equal(Complex<R> x, Complex<R> y) { return x.re == y.re && x.im == y.im; }
template <class R> inline u8 not_equal(Complex<R> x, Complex<R> y) { return !equal(x, y); }
template <class R> inline Complex<R> add(Complex<R> x, Complex<R> y) { return {x.re + y.re, x.im + y.im}; }
template <class R> inline Complex<R> subtract(Complex<R> x, Complex<R> y) { return {x.re - y.re, x.im - y.im}; }
// NumPy's vector loops fuse these too.
template <class R> inline Complex<R> multiply(Complex<R> x, Complex<R> y) {
  return {fused(x.re, y.re, -(x.im * y.im)), fused(x.re, y.im, x.im * y.re)};
}
// Smith's method.
template <class R> inline Complex<R> divide(Complex<R> x, Complex<R> y) {
  if (!truth(y)) return {x.re / absolute(y.re), x.im / absolute(y.re)};
  if (absolute(y.re) >= absolute(y.im)) {
    const R ratio = y.im / y.re, scale = 1 / (y.re + y.im * ratio);
    return {(x.re + x.im * ratio) * scale, (x.im - x.re * ratio) * scale};
  }
  const R ratio = y.re / y.im, scale = 1 / (y.im + y.re * ratio);
  return {(x.im + x.re * ratio) * scale, (x.im * ratio - x.re) * scale};
}
inline f32 absolute(c64 x) { return ::hypotf(x.re, x.im); }
inline f64 absolute(c128 x) { return ::hypot(x.re, x.im); }

// A lane's sum is as accurate as NumPy's pairwise one: it has twice the digits.
template <class T> struct Sum {
  f64 sum = 0;
  f64 lost = 0;
  void add(T x) {
    const f64 item = cast<f64>(x), next = sum + item;
    if (is<T, f64>) lost += (sum - (next - (next - sum))) + (item - (next - sum));
    sum = next;
  }
  f64 total() const { return lost - lost == 0 ? sum + lost : sum; }
};
template <class R> struct Sum<Complex<R>> {
  Sum<R> re, im;
  void add(Complex<R> x) { re.add(x.re), im.add(x.im); }
  c128 total() const { return {re.total(), im.total()}; }
};

// Neighbouring items, which move as one word where they are whole and aligned.
template <class T, int width> struct alignas(sizeof(T) * width) Pack {
  T items[width];
  static bool is_one_word(const char* place, int count) { return count == width && u64(place) % sizeof(Pack) == 0; }
  void load(const char* place, int count) {
    if (is_one_word(place, count)) { *this = *(const Pack*)place; return; }
#pragma unroll
    for (int k = 0; k < width; ++k) items[k] = k < count ? ((const T*)place)[k] : T{};
  }
  void store(char* place, int count) const {
    if (is_one_word(place, count)) { *(Pack*)place = *this; return; }
#pragma unroll
    for (int k = 0; k < width; ++k) if (k < count) ((T*)place)[k] = items[k];
  }
};

inline i64 take_digit(u64& number, u64 base) {
  const u64 digit = number % base;
  number /= base;
  return digit;
}
inline i64 count_steps(i64 length, i64 stride) { return length > 0 ? u64(length - 1) / u64(stride) + 1 : 0; }

// Up to a warp of threads, or else a whole block.
struct Team {
  int size, lane, place_in_block;
  i64 index;
  u32 mask;
  // Teams that keep in step share one mask for their warp, which makes its shuffles one instruction.
  Team(i64 teams, int log2_size, bool is_in_step)
      : size(1 << log2_size), lane(threadIdx.x & (size - 1)), place_in_block(threadIdx.x >> log2_size),
        index(i64(blockIdx.x) * (blockDim.x >> log2_size) + place_in_block) {
    const int first = threadIdx.x % 32 - lane;
    const i64 from_here = minimum(teams - index, i64(blockDim.x >> log2_size) - place_in_block) << log2_size;
    if (size >= 32) mask = ~0U;
    else if (!is_in_step) mask = ((1U << size) - 1) << first;
    else mask = first + from_here >= 32 ? ~0U : (1U << ((first + from_here) & 31)) - 1;
  }
  void sync() const { if (size > 32) __syncthreads(); else if (size > 1) __syncwarp(mask); }
  // What the lane has whose number differs from ours in these bits.
  template <class T> T exchange(T own, int bits) const {
    u32 words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &own, sizeof(T));
#pragma unroll
    for (u32& word : words) word = __shfl_xor_sync(mask, word, bits);
    memcpy(&own, words, sizeof(T));
    return own;
  }
  // Every lane gets the same bits, since all combine in one order.
  template <class T, class Fold> T combine(T own, Fold fold) const {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) if (distance < size) {
      const T other = exchange(own, distance);
      const bool is_second = (lane & distance) != 0;
      own = fold(is_second ? other : own, is_second ? own : other);
    }
    if (size <= 32) return own;
    __shared__ T of_warp[8];
    if (lane % 32 == 0) of_warp[lane / 32] = own;
    __syncthreads();
    own = of_warp[0];
#pragma unroll
    for (int warp = 1; warp < 8; ++warp) if (warp < size / 32) own = fold(own, of_warp[warp]);
    __syncthreads();
    return own;
  }
  // Goes on from the item before `to`, in NumPy's order: the lanes share the loads and stores, and each does all
  // of the arithmetic. With a stride of 0, only the last result is kept.
  template <class T, int steps, class Fold>
  void scan(const char* from, i64 from_stride, char* to, i64 to_stride, i64 count, Fold fold) const {
    if (count <= 0) return;
    T running = *(const T*)(to - to_stride);
#pragma unroll 1
    for (i64 first = 0; first < count; first += steps * size) {
      const int left = int(minimum(count - first, i64(steps * size)));
      const char* const source = from + (first + lane) * from_stride;
      T items[steps];
#pragma unroll
      for (int step = 0; step < steps; ++step) {
        items[step] = step * size + lane < left ? *(const T*)(source + step * size * from_stride) : T{};
      }
#pragma unroll
      for (int step = 0; step < steps; ++step) {
        T own = running;
#pragma unroll
        for (int other = 0; other < size; ++other) {
          const T next = fold(running, size == 1 ? items[step] : exchange(items[step], lane ^ other));
          if (to_stride != 0 || step * size + other < left) running = next;
          if (other == lane) own = next;
        }
        if (to_stride != 0 && step * size + lane < left) *(T*)(to + (first + step * size + lane) * to_stride) = own;
      }
    }
    if (to_stride == 0 && lane == 0) *(T*)to = running;
  }
};

}  // namespace jitscope

extern __shared__ __align__(16) char team_memory[];
)cuda";

}  // namespace jitscope::cuda
