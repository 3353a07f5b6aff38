#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace jitscope {

/// If set, it takes the place of the system's clock, so that a test can decide what each call takes. Set it
/// before the first call, and before any other thread starts.
inline int64_t (*injected_clock)() = nullptr;

/// The monotonic clock behind every recorded time.
inline int64_t now_ns() {
  if (injected_clock != nullptr) return injected_clock();
  const auto since_boot = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(since_boot).count();
}

/// The part of that for which this thread has had a core.
int64_t thread_time_ns();

constexpr double to_seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

/// Three significant digits in the unit that suits: "812 ns", "14.2 ms".
std::string format_duration(double seconds);

}  // namespace jitscope
