#pragma once

#include "engine/core/device.h"

namespace jitscope {

/// Adds up what one thread asks of devices.
struct DeviceMeter {
  enum class Care : uint8_t {
    none,
    awaits,  ///< Each run ends only when its device has.
    times,   ///< So does each copy, and the times are taken.
  };

  Care care = Care::none;
  /// How many threads may share a copy on the host; 0 for one a core.
  int threads = 0;
  DeviceCounts counts;
  /// The device that was last asked for something.
  Device device;
  /// Something has been queued since the last wait.
  bool has_left_work = false;

  static DeviceMeter& of_this_thread() {
    thread_local constinit DeviceMeter meter;
    return meter;
  }
};

}  // namespace jitscope
