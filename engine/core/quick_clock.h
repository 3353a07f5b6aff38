#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/core/clock.h"

namespace jitscope {

/// Maps a counter of ticks to the time of a reference clock, for a millisecond after each look at both.
class TickScale {
 public:
  static constexpr int64_t period_ns = 1'000'000;

  [[nodiscard]] bool covers(uint64_t ticks) const { return ticks - look_ticks_ < covered_ticks_; }
  [[nodiscard]] int64_t to_ns(uint64_t ticks) const {
    return look_ns_ + static_cast<int64_t>((ticks - look_ticks_) * ns_per_tick_ >> fraction_bits);
  }
  [[nodiscard]] bool wants_a_look(int64_t time_ns) const { return time_ns - look_ns_ >= period_ns / 2; }
  /// It covers nothing until two stretches in a row agree on the rate, which a suspend would upset.
  void look(uint64_t ticks, int64_t time_ns);

 private:
  static constexpr int fraction_bits = 32;

  uint64_t look_ticks_ = 0;
  uint64_t covered_ticks_ = 0;
  int64_t look_ns_ = 0;
  uint64_t ns_per_tick_ = 0;
  double last_rate_ = 0;
};

/// The clocks that a QuickClock reads, unless a test gives it others.
struct SystemClocks {
  static int64_t reference_ns() { return now_ns(); }
  /// Whether the counter runs steadily, and alike on every core.
  static bool is_counter_trusted();
  static uint64_t counter() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }
};

/// The time of `now_ns` to within a microsecond or so, at under half its cost. For one thread at a time.
template <class Clocks = SystemClocks>
class QuickClock {
 public:
  int64_t now_ns() {
    const uint64_t ticks = is_counter_usable_ ? Clocks::counter() : 0;
    return latest_ns_ =
               std::max(latest_ns_, scale_.covers(ticks) ? scale_.to_ns(ticks) : ask_the_reference());
  }

 private:
  [[gnu::noinline]] int64_t ask_the_reference() {
    const int64_t time_ns = Clocks::reference_ns();
    if (!scale_.wants_a_look(time_ns) || !Clocks::is_counter_trusted()) return time_ns;
    is_counter_usable_ = true;
    // More lie between the two readings only if the thread was interrupted.
    constexpr uint64_t most_ticks_for_a_look = 1000;
    const uint64_t before = Clocks::counter();
    const int64_t between_ns = Clocks::reference_ns();
    const uint64_t taken = Clocks::counter() - before;
    if (taken < most_ticks_for_a_look) scale_.look(before + taken / 2, between_ns);
    return between_ns;
  }

  TickScale scale_;
  int64_t latest_ns_ = 0;
  bool is_counter_usable_ = false;
};

}  // namespace jitscope
