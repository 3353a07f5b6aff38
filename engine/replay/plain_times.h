#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/records/estimate.h"
#include "engine/replay/device_times.h"

namespace jitscope::replay {

/// What each recorded call would have taken under plain Python.
///
/// An eager call may hold graphs of its callees, so its time alone says too little. What those saved is put
/// back, from the innermost calls outwards.
class PlainTimes {
 public:
  PlainTimes(const Recording& recording, const DeviceTimes& times);

  /// Without the recorded calls that it made. Nothing for a graph call whose like never ran eagerly.
  [[nodiscard]] std::optional<Estimate> self(uint32_t call) const;

 private:
  /// The part of an eager call's own time that went to recording its callees and its iterations.
  [[nodiscard]] int64_t toll_in(uint32_t call) const;
  /// Gives what `added_ns_` should be, by the present times.
  [[nodiscard]] std::vector<int64_t> add_up_callees() const;

  const Recording& recording_;
  const DeviceTimes& recorded_;
  /// By call: how much longer it would have taken, for a graph only in its callees. Empty if there are
  /// no loops, and no call is inside another.
  std::vector<int64_t> added_ns_;
  /// By call: the recorded calls that it made itself. Empty likewise.
  std::vector<uint32_t> callees_;
  std::optional<CallTimes> times_;
};

}  // namespace jitscope::replay
