#pragma once

#include "engine/core/device.h"

namespace jitscope {

/// What a graph is compiled for.
struct Target {
  Device device;
  /// Each op is launched alone, with code that serves any size. It is only for a device other than the CPU,
  /// and the CPU does not stand in.
  bool is_op_by_op = false;
};

}  // namespace jitscope
