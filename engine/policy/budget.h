#pragma once

#include <algorithm>
#include <cstdint>

namespace jitscope {

/// What `auto` may risk on graphs: a start, a share of the time that passes, and half of what graphs save.
class Budget {
 public:
  constexpr Budget(int64_t start_ns, double share) : start_ns_(start_ns), share_(share) {}

  [[nodiscard]] int64_t left_ns(int64_t passed_ns) const {
    return start_ns_ + static_cast<int64_t>(share_ * static_cast<double>(passed_ns)) - spent_ns_;
  }
  void spend(int64_t cost_ns) { spent_ns_ += cost_ns; }
  /// A loss counts in full.
  void note_gain(int64_t gain_ns) { spent_ns_ -= gain_ns > 0 ? gain_ns / 2 : gain_ns; }
  /// Leaves at least as much as at the start.
  void refill(int64_t passed_ns) { spent_ns_ -= std::max<int64_t>(0, start_ns_ - left_ns(passed_ns)); }

 private:
  int64_t start_ns_;
  double share_;
  int64_t spent_ns_ = 0;
};

}  // namespace jitscope
