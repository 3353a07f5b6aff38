#include "engine/core/clock.h"

#include <fmt/format.h>
#include <ctime>

namespace jitscope {

int64_t thread_time_ns() {
  if (injected_clock != nullptr) return injected_clock();
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::string format_duration(double seconds) {
  double value = seconds * 1e9;
  if (value < 999.5) return fmt::format("{:.0f} ns", value);
  for (const char* unit : {"µs", "ms", "s"}) {
    value /= 1000;
    if (value < 999.5) {
      return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : static_cast<int>(value < 99.95), unit);
    }
  }
  return fmt::format("{:.0f} s", value);
}

}  // namespace jitscope
