#include "engine/core/quick_clock.h"

#include <cmath>
#include <fstream>
#include <string>

#include "engine/core/clock.h"

namespace jitscope {
namespace {

/// Linux keeps time by the counter only while it runs steadily, and alike on every core.
bool does_the_kernel_trust_the_counter() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  return source == "tsc";
}

}  // namespace

void TickScale::look(uint64_t ticks, int64_t time_ns) {
  constexpr double tolerance = 1e-3;
  const double rate = ticks > look_ticks_
                          ? static_cast<double>(time_ns - look_ns_) / static_cast<double>(ticks - look_ticks_)
                          : 0;
  const bool is_steady = std::abs(rate - last_rate_) < tolerance * rate;
  covered_ticks_ = is_steady ? static_cast<uint64_t>(period_ns / rate) : 0;
  ns_per_tick_ = is_steady ? static_cast<uint64_t>(std::ldexp(rate, fraction_bits)) : 0;
  look_ticks_ = ticks;
  look_ns_ = time_ns;
  last_rate_ = rate;
}

int64_t QuickClock::ask_the_system() {
  static const bool is_trusted = does_the_kernel_trust_the_counter();
  const int64_t time_ns = jitscope::now_ns();
  if (!is_trusted || !scale_.wants_a_look(time_ns)) return time_ns;
  is_counter_usable_ = true;
  // More lie between the two readings only if the thread was interrupted.
  constexpr uint64_t most_ticks_for_a_look = 1000;
  const uint64_t before = read_counter();
  const int64_t between_ns = jitscope::now_ns();
  const uint64_t taken = read_counter() - before;
  if (taken < most_ticks_for_a_look) scale_.look(before + taken / 2, between_ns);
  return between_ns;
}

}  // namespace jitscope
