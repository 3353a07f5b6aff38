#include "engine/ops/quick_math.h"

#include <gnu/libc-version.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include "engine/core/float_flags.h"
#include "engine/core/vector_units.h"
#include "engine/ops/float_pairs.h"

namespace jitscope::ops {
namespace {

using namespace float_pairs;

constexpr intptr_t batch = 256;
constexpr intptr_t least_items = 16;
/// Adding it rounds to a whole number, and leaves that in the low bits.
constexpr double rounder = 0x1.8p52;

/// In ULP: what glibc may be off by before its last rounding, and 0.005 or more for our own error.
constexpr double margin_of_sine = 0.06;
constexpr double margin_of_pow = 0.025;

struct Batch {
  const double* __restrict items;
  double* __restrict results;
  uint8_t* __restrict doubts;
  intptr_t count;
  /// Of a power.
  double exponent;
};

/// Of the Taylor series of the cosine for an even power, and of the sine for an odd one.
constexpr Pair coefficient(int power) {
  long double value = power % 4 < 2 ? 1 : -1;
  for (int factor = 2; factor <= power; ++factor) value /= factor;
  return pair_of(value);
}

/// `x - steps * step`, whose first difference is exact.
[[gnu::always_inline]] inline Pair remainder_of(double x, double steps, Pair step) {
  return plus({std::fma(-steps, step.high, x), 0}, times({-steps, 0}, {step.low, 0}));
}

template <int power>
[[gnu::always_inline]] inline Pair sine_term(uint64_t is_cosine) {
  constexpr Pair even = coefficient(power);
  constexpr Pair odd = coefficient(power + 1);
  return {pick(is_cosine, even.high, odd.high), pick(is_cosine, even.low, odd.low)};
}

/// The series from that power on, divided by it.
template <int power>
[[gnu::always_inline]] inline double sine_tail(uint64_t is_cosine, double square) {
  constexpr int last_power = 18;
  if constexpr (power == last_power) {
    return sine_term<power>(is_cosine).high;
  } else {
    return std::fma(sine_tail<power + 2>(is_cosine, square), square, sine_term<power>(is_cosine).high);
  }
}

/// Of the angles plus that many right angles.
[[gnu::always_inline]] inline void sines(Batch batch, uint64_t right_angles) {
  constexpr Pair half_pi{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54};
  constexpr double largest_angle = 0x1p20;
  // Nearer to a multiple of pi / 2, too few of the remainder's bits are right.
  constexpr double least_remainder = 0x1p-24;
  for (intptr_t each = 0; each < batch.count; ++each) {
    const bool is_usual = is_smaller(batch.items[each], largest_angle);
    const double x = pick(mask_of(is_usual), batch.items[each], 0);
    const double turns = std::fma(x, 1 / half_pi.high, rounder);
    const uint64_t quadrant = std::bit_cast<uint64_t>(turns) + right_angles;
    const Pair rest = remainder_of(x, turns - rounder, half_pi);
    const uint64_t is_cosine = -(quadrant & 1);
    const Pair square = times(rest, rest);
    Pair sum = plus(sine_term<4>(is_cosine), {square.high * sine_tail<6>(is_cosine, square.high), 0});
    sum = plus(sine_term<2>(is_cosine), times(square, sum));
    sum = plus({1, 0}, times(square, sum));
    sum = times(sum, {pick(is_cosine, 1, rest.high), pick(is_cosine, 0, rest.low)});
    bool is_clear = false;
    const auto bits = std::bit_cast<uint64_t>(rounded(sum, margin_of_sine, is_clear));
    batch.results[each] = std::bit_cast<double>(bits ^ (quadrant >> 1 << 63));
    batch.doubts[each] = static_cast<uint8_t>(!is_usual | !is_clear | is_smaller(rest.high, least_remainder));
  }
}

FOR_EACH_VECTOR_UNIT void quick_sin(Batch batch) { sines(batch, 0); }
FOR_EACH_VECTOR_UNIT void quick_cos(Batch batch) { sines(batch, 1); }

/// NumPy's loop has shortcuts for the smaller ones.
bool is_quick_exponent(double exponent) {
  constexpr double largest = 16;
  return std::islessequal(std::abs(exponent), largest) && 2 * exponent == std::floor(2 * exponent) &&
         exponent != -1 && exponent != 2 && (exponent < 0 || exponent > 1);
}

/// By products and a root.
FOR_EACH_VECTOR_UNIT void quick_pow(Batch given) {
  // The bound on glibc's error grows with the result's exponent.
  const double largest = std::ldexp(1.0, static_cast<int>(128 / std::abs(given.exponent)));
  const auto whole = static_cast<unsigned>(std::abs(given.exponent));
  const bool has_root = whole != std::abs(given.exponent);
  std::array<double, batch> bases;
  std::array<double, batch> highs;
  std::array<double, batch> lows;
  const auto update = [&](const auto& change) __attribute__((always_inline)) {
    for (intptr_t each = 0; each < given.count; ++each) {
      const Pair changed = change(Pair{highs[each], lows[each]}, bases[each]);
      highs[each] = changed.high;
      lows[each] = changed.low;
    }
  };
  const int64_t least_bits = has_root ? 0 : INT64_MIN;
  const double least = 1 / largest;
  for (intptr_t each = 0; each < given.count; ++each) {
    const double x = given.items[each];
    const bool is_usual =
        is_smaller(x, largest) & !is_smaller(x, least) & (std::bit_cast<int64_t>(x) >= least_bits);
    given.doubts[each] = static_cast<uint8_t>(!is_usual);
    bases[each] = pick(mask_of(is_usual), x, 1);
    highs[each] = whole == 0 ? 1 : bases[each];
    lows[each] = 0;
  }
  for (unsigned bit = std::bit_floor(whole) / 2; bit != 0; bit /= 2) {
    update([](Pair power, double /*x*/) { return times(power, power); });
    if ((whole & bit) != 0) update([](Pair power, double x) { return times(power, {x, 0}); });
  }
  if (has_root) {
    update([](Pair power, double x) {
      const double root = std::sqrt(x);
      return times(power, {root, std::fma(-root, root, x) / (2 * root)});
    });
  }
  if (given.exponent < 0) {
    update([](Pair power, double /*x*/) {
      const double inverse = 1 / power.high;
      return Pair{inverse, std::fma(-inverse, power.low, std::fma(-inverse, power.high, 1)) * inverse};
    });
  }
  for (intptr_t each = 0; each < given.count; ++each) {
    bool is_clear = false;
    given.results[each] = rounded({highs[each], lows[each]}, margin_of_pow, is_clear);
    given.doubts[each] |= static_cast<uint8_t>(!is_clear);
  }
}

struct Function {
  std::string_view name;
  void (*quick)(Batch);
  double (*of_glibc)(double);
  /// Null until it has been tried.
  InnerLoop loop = nullptr;
  void* data = nullptr;
  bool is_glibcs = false;

  [[nodiscard]] bool is_power() const { return name == "pow"; }

  void run_numpys(const double* items, double exponent, double* results, intptr_t count) const {
    const auto* second = is_power() ? &exponent : results;
    std::array operands{items, second, static_cast<const double*>(results)};
    const std::array<intptr_t, 3> strides{sizeof(double), is_power() ? 0 : intptr_t{sizeof(double)},
                                          sizeof(double)};
    loop(reinterpret_cast<char**>(const_cast<double**>(operands.data())), &count, strides.data(), data);
  }
};

void run(char** operands, const intptr_t* counts, const intptr_t* strides, void* data) {
  const auto& function = *static_cast<const Function*>(data);
  const size_t result = function.is_power() ? 2 : 1;
  const auto* items = reinterpret_cast<const double*>(operands[0]);
  auto* results = reinterpret_cast<double*>(operands[result]);
  const bool is_dense = counts[0] >= least_items && strides[0] == sizeof(double) &&
                        strides[result] == sizeof(double) && items != results;
  const double exponent = is_dense && function.is_power() ? *reinterpret_cast<const double*>(operands[1]) : 0;
  if (!is_dense || (function.is_power() && (strides[1] != 0 || !is_quick_exponent(exponent)))) {
    return function.loop(operands, counts, strides, function.data);
  }
  for (intptr_t first = 0; first < counts[0]; first += batch) {
    const intptr_t count = std::min(batch, counts[0] - first);
    std::array<uint8_t, batch> doubts;
    function.quick({items + first, results + first, doubts.data(), count, exponent});
    std::array<uint8_t, batch + 1> places;
    intptr_t found = 0;
    for (intptr_t each = 0; each < count; ++each) {
      places[found] = static_cast<uint8_t>(each);
      found += doubts[each];
    }
    std::array<double, batch> doubtful;
    std::array<double, batch> settled;
    for (intptr_t each = 0; each < found; ++each) doubtful[each] = items[first + places[each]];
    function.run_numpys(doubtful.data(), exponent, settled.data(), found);
    for (intptr_t each = 0; each < found; ++each) results[first + places[each]] = settled[each];
  }
}

constexpr double tried_exponent = 2.5;

/// Any other way to compute it would differ in several of these.
bool calls_glibc(const Function& function) {
  constexpr intptr_t count = 8192;
  // NumPy's vector loops leave operands that lie close together to glibc.
  std::vector<double> memory(2 * count + batch);
  const std::span items = std::span(memory).first(count);
  const std::span results = std::span(memory).last(count);
  for (intptr_t each = 0; each < count; ++each) {
    items[each] = std::sqrt(static_cast<double>(each) / 32 + 0.01);
  }
  function.run_numpys(items.data(), tried_exponent, results.data(), count);
  return std::ranges::equal(items, results,
                            [&](double item, double got) { return function.of_glibc(item) == got; });
}

bool is_machine_fit() {
#ifdef __x86_64__
  return __builtin_cpu_supports("x86-64-v3") && strverscmp(gnu_get_libc_version(), "2.28") >= 0;
#else
  return false;
#endif
}

}  // namespace

std::optional<LibraryFunction> quicker_loop(const LibraryFunction& of_numpy) {
  static constinit std::array<Function, 3> functions{{
      {"sin", quick_sin, [](double x) { return std::sin(x); }},
      {"cos", quick_cos, [](double x) { return std::cos(x); }},
      {"pow", quick_pow, [](double x) { return std::pow(x, tried_exponent); }},
  }};
  auto* const found = std::ranges::find(functions, of_numpy.math_name, &Function::name);
  if (found == functions.end() || !is_machine_fit()) return std::nullopt;
  if (found->loop == nullptr) {
    found->loop = of_numpy.loop;
    found->data = of_numpy.data;
    found->is_glibcs = calls_glibc(*found);
  }
  if (!found->is_glibcs || found->loop != of_numpy.loop) return std::nullopt;
  LibraryFunction quicker = of_numpy;
  quicker.loop = run;
  quicker.data = found;
  return quicker;
}

}  // namespace jitscope::ops
