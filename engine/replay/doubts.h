#pragma once

#include <cstdint>

#include "engine/replay/build_costs.h"
#include "engine/replay/call_times.h"
#include "engine/replay/outcome.h"

namespace jitscope::replay {

/// Where the prediction for one function goes beyond what was recorded.
struct Doubts {
  int64_t estimated_entries = 0;
  int64_t unsigned_calls = 0;
  int64_t calls_with_unseen_children = 0;
  int64_t guessed_inlinings = 0;
  /// By the side that they were moved to.
  BySide<int64_t> moved_calls;

  /// For a predicted call that ran on the other side.
  void note_moved(const Call& call, const Recording& recording);
  /// Adds them to the function in words, and blanks the times that nothing supports.
  void state(Outcome::Function& function, const CallTimes& times, const BuildCosts& costs) const;
};

}  // namespace jitscope::replay
