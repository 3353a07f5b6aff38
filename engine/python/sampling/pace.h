#pragma once

#include <chrono>
#include <cstdint>
#include <random>

#include "engine/records/samples.h"

namespace jitscope::python {

/// When the sampler works. A short run needs its samples close together, and a long one has enough anyway.
/// It is made and used on the sampler's thread.
class Pace {
 public:
  Pace();

  /// After a round of sampling, in which that many threads had run since the one before.
  std::chrono::nanoseconds next_rest(int active_threads);
  /// For what is done less often: memory, and the list of threads.
  bool is_slow_round();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double share_of_run(double share, double least_ns, double most_ns) const;
  void look_for_a_spare_core(Clock::time_point now);

  ThreadId thread_;
  int64_t cores_of_the_machine_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point slow_round_due_ = start_;
  Clock::time_point looked_at_ = start_;
  int64_t worked_ns_ = 0;
  int64_t process_worked_ns_;
  double usual_round_ns_ = 50'000;
  double usual_active_threads_ = 1;
  /// How often, of late, there was a core that the sampler took from nobody.
  double spare_share_ = 1;
  std::minstd_rand lot_;
};

}  // namespace jitscope::python
