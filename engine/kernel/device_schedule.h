#pragma once

#include <string>

#include "engine/kernel/schedule.h"

namespace jitscope {

/// What a device other than the CPU takes.
struct DeviceStyle {
  enum class Fusion : uint8_t {
    none,  ///< It has a library of operators: every task is a statement, some of them with no loops.
    within_ops,
    all,
  };

  Fusion fusion = Fusion::all;
  /// Why the host must compute it, in words; empty if the device can.
  std::string (*refusal)(const Statement& statement) = nullptr;
};

/// Steps that are statements are for the host, and touch only scalars. Each buffer is reserved where its
/// block first touches it. Throws Unsupported if the whole graph is better left to the host.
Schedule schedule_for_device(const Graph& graph, const DeviceStyle& style);

}  // namespace jitscope
