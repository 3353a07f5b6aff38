#include "engine/core/quick_clock.h"

#include <cmath>
#include <fstream>
#include <string>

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

bool SystemClocks::is_counter_trusted() {
  static const bool is_trusted = does_the_kernel_trust_the_counter();
  return is_trusted && injected_clock == nullptr;
}

}  // namespace jitscope
