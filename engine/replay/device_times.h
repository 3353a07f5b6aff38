#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "engine/replay/call_times.h"

namespace jitscope::replay {

/// What each recorded call would have taken on any device and side. A time on a device holds its transfers.
class DeviceTimes {
 public:
  struct Estimate {
    /// As CallTimes::self_ns.
    int64_t self_ns = 0;
    /// If not, it is the time on the device where the call ran.
    bool knows_device = true;
    /// If not, it is the time of the other side.
    bool knows_side = true;
    int64_t margin_ns = 0;
  };

  /// A device that a function's setting sent it to.
  struct Visit {
    Device device;
    /// The share of the function's recorded time that is in calls whose like was timed there.
    double coverage = 1;
  };

  explicit DeviceTimes(const Recording& recording);

  [[nodiscard]] Estimate estimate(uint32_t call, Device device, Side side) const {
    const Call& recorded = recording_.calls[call];
    const bool is_as_recorded = recorded.device == device && recorded.side() == side;
    return is_as_recorded ? Estimate{recorded.run_ns() - recorded.children_ns}
                          : estimate_moved(call, device, side);
  }
  /// Where the function never ran, that of the device on which it ran most.
  [[nodiscard]] const CallTimes::Summary& of(FunctionId function, Device device) const;
  [[nodiscard]] bool has_run_on(FunctionId function, Device device) const;
  /// The CPU first.
  [[nodiscard]] std::vector<Visit> visits(FunctionId function) const;
  /// For every device.
  [[nodiscard]] std::vector<KeptVerdict> verdicts(FunctionId function, double adj_coef) const;

 private:
  struct Stay {
    int64_t calls = 0;
    /// Not only after a tensor.
    bool was_sent = false;
    int64_t covered_ns = 0;
  };

  struct Function {
    std::map<Device, Stay> stays;
    /// Of the calls that neither followed a tensor nor waited for a callee to settle.
    int64_t movable_ns = 0;
  };

  /// Null if no call ran on it.
  [[nodiscard]] const CallTimes* on(Device device) const;
  [[nodiscard]] Estimate estimate_moved(uint32_t call, Device device, Side side) const;

  const Recording& recording_;
  std::deque<CallTimes> devices_;
  std::map<FunctionId, Function> functions_;
};

}  // namespace jitscope::replay
