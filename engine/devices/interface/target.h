#pragma once

#include "engine/core/device.h"

namespace jitscope {

/// What a graph is compiled for.
struct Target {
  Device device;
  /// Each op is launched alone. On a device its code serves any size, and the CPU does not stand in.
  bool is_op_by_op = false;
  /// Nobody waits for it, so its best code may come later. See SecondCompile.
  bool may_improve_later = false;
};

}  // namespace jitscope
