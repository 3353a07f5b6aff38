#pragma once

#include <algorithm>
#include <cstdint>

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

/// The time of `now_ns` to within a microsecond or so, at under half its cost. For one thread at a time.
class QuickClock {
 public:
  int64_t now_ns() {
    const uint64_t ticks = is_counter_usable_ ? read_counter() : 0;
    return latest_ns_ = std::max(latest_ns_, scale_.covers(ticks) ? scale_.to_ns(ticks) : ask_the_system());
  }

 private:
  static uint64_t read_counter() {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
  }
  int64_t ask_the_system();

  TickScale scale_;
  int64_t latest_ns_ = 0;
  bool is_counter_usable_ = false;
};

}  // namespace jitscope
