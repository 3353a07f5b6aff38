#include "engine/runtime/host/sharing_trial.h"

#include <algorithm>

namespace jitscope {

void SharingTrial::note(double estimated_ns, int64_t measured_ns) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || ++launches_ <= unsettled_launches) return;
  estimated_ns_ += estimated_ns;
  measured_ns_ += static_cast<double>(measured_ns);
  if (launches_ == launches_per_round) end_round();
}

void SharingTrial::end_round() {
  constexpr int most_rounds_between_retries = 256;
  const bool has_shared = shares();
  double& own = rates_[has_shared ? 1 : 0];
  const double other = rates_[has_shared ? 0 : 1];
  // A stall of the machine slows one round, and must not unseat the winner.
  const double rate = measured_ns_ / estimated_ns_;
  own = rounds_until_retry_ > 0 ? std::min(rate, own * 1.25) : rate;
  launches_ = 0;
  estimated_ns_ = measured_ns_ = 0;
  if (own > other) {
    rounds_until_retry_ = other == 0 ? 0 : rounds_between_retries_;
    rounds_between_retries_ = std::min(2 * rounds_between_retries_, most_rounds_between_retries);
  } else if (rounds_until_retry_ == 0) {
    rounds_until_retry_ = rounds_between_retries_;
    return;
  } else if (--rounds_until_retry_ > 0) {
    return;
  }
  shares_.store(!has_shared, std::memory_order_relaxed);
}

}  // namespace jitscope
