#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "engine/replay/build_costs.h"
#include "engine/replay/device_times.h"
#include "engine/replay/outcome.h"

namespace jitscope::replay {

/// Where the prediction for one function goes beyond what was recorded.
struct Doubts {
  int64_t estimated_entries = 0;
  int64_t unsigned_calls = 0;
  int64_t calls_with_unseen_children = 0;
  int64_t guessed_inlinings = 0;
  int64_t moved_calls = 0;
  /// Moved calls that have no time of their own, by the side that they were moved to.
  BySide<int64_t> without_side;
  /// The same, by the device that they were moved to and the one that they ran on.
  std::map<std::pair<Device, Device>, int64_t> without_device;

  /// For a predicted call that ran on the other side, or on another device.
  void note_moved(const Call& call, const Call& recorded, const DeviceTimes::Estimate& estimate,
                  const Recording& recording);
  /// Adds them to the function in words, and blanks the times that nothing supports.
  void state(Outcome::Function& function, const DeviceTimes& times, const BuildCosts& costs) const;
};

}  // namespace jitscope::replay
