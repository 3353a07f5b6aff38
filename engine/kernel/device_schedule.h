#pragma once

#include "engine/kernel/schedule.h"

namespace jitscope {

/// What a device other than the CPU takes.
struct DeviceStyle {
  using Fusion = ScheduleOptions::Fusion;
  /// Why the host must compute it; empty if the device can.
  using Refusal = Reason (*)(const Statement& statement);

  /// The most that it can do.
  Fusion fusion = Fusion::all;
  Refusal refusal = nullptr;
};

/// Steps that are statements are for the host, and touch only scalars. Each buffer is reserved where its
/// block first touches it. Throws Unsupported if the whole graph is better left to the host.
Schedule schedule_for_device(const Graph& graph, DeviceStyle::Refusal refusal,
                             const ScheduleOptions& options);

}  // namespace jitscope
