#include "engine/python/sampling/pace.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "engine/core/thread_id.h"
#include "engine/python/sampling/process_state.h"

namespace jitscope::python {
namespace {

/// Of one core's time, what the sampler may take where that is the program's, and where it is not.
constexpr double share_of_a_busy_core = 0.005;
constexpr double share_of_a_spare_core = 0.1;
/// Further apart, samples miss too much of a loop, so the sampler may take more of a busy core to keep this.
constexpr double longest_wanted_rest_ns = 8e6;

}  // namespace

Pace::Pace()
    : thread_(own_thread_id()),
      cores_of_the_machine_(sysconf(_SC_NPROCESSORS_ONLN)),
      process_worked_ns_(process_time_ns()),
      lot_(thread_) {}

double Pace::share_of_run(double share, double least_ns, double most_ns) const {
  return std::clamp(share * std::chrono::duration<double, std::nano>(Clock::now() - start_).count(), least_ns,
                    most_ns);
}

std::chrono::nanoseconds Pace::next_rest(int active_threads) {
  const int64_t worked_ns = processor_time_ns(thread_).value_or(0);
  const auto round_ns = static_cast<double>(worked_ns - std::exchange(worked_ns_, worked_ns));
  // A round that reads new code is far dearer than the rest, and must not open a gap.
  usual_round_ns_ += (std::min(round_ns, 4 * usual_round_ns_) - usual_round_ns_) / 8;
  usual_active_threads_ += (active_threads - usual_active_threads_) / 4;
  double share = share_of_a_busy_core;
  // Many threads that take turns need the idle core too, to wake each other on.
  if (usual_active_threads_ < 4) {
    share = spare_share_ > 0.15 ? share_of_a_spare_core
                                : std::clamp(usual_round_ns_ / longest_wanted_rest_ns, share, 2 * share);
  }
  const double rest_ns = std::max(share_of_run(1.0 / 5000, 1e6, 1e7), usual_round_ns_ / share);
  // By lot, so that it does not keep step with a loop.
  return std::chrono::nanoseconds(
      static_cast<int64_t>(rest_ns * std::uniform_real_distribution(0.8, 1.2)(lot_)));
}

void Pace::look_for_a_spare_core(Clock::time_point now) {
  const int64_t worked_ns = process_time_ns();
  const double busy_cores =
      static_cast<double>(worked_ns - std::exchange(process_worked_ns_, worked_ns)) /
      std::chrono::duration<double, std::nano>(now - std::exchange(looked_at_, now)).count();
  const bool is_spare =
      busy_cores < cores_of_this_thread() - 0.4 && runnable_threads_of_the_machine() <= cores_of_the_machine_;
  spare_share_ += ((is_spare ? 1 : 0) - spare_share_) / 3;
}

bool Pace::is_slow_round() {
  const Clock::time_point now = Clock::now();
  if (now < slow_round_due_) return false;
  slow_round_due_ = now + std::chrono::nanoseconds(static_cast<int64_t>(share_of_run(1.0 / 200, 2.5e7, 5e8)));
  look_for_a_spare_core(now);
  return true;
}

}  // namespace jitscope::python
