#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

namespace jitscope {

/// Finds out whether a graph's short kernels are quicker shared between threads or on one. Their arrays fit a
/// core's cache, and on some machines moving them to another core takes longer than the work.
///
/// Any thread may use it.
class SharingTrial {
 public:
  /// Of a kernel, by its estimate. A longer one is always shared.
  static constexpr double longest_short_ns = 250'000;

  [[nodiscard]] bool shares() const { return shares_.load(std::memory_order_relaxed); }
  /// After each short kernel that could have been shared.
  void note(double estimated_ns, int64_t measured_ns);

 private:
  static constexpr int launches_per_round = 16;
  /// In the first few, the arrays are still where the other way left them.
  static constexpr int unsettled_launches = 4;

  void end_round();

  std::atomic<bool> shares_ = true;
  std::mutex mutex_;
  int launches_ = 0;
  double estimated_ns_ = 0;
  double measured_ns_ = 0;
  /// Measured over estimated time, alone and shared. 0 until it is known.
  std::array<double, 2> rates_{};
  int rounds_until_retry_ = 0;
  int rounds_between_retries_ = 2;
};

}  // namespace jitscope
