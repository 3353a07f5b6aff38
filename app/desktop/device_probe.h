#pragma once

#include <stop_token>
#include <vector>

#include "engine/devices/interface/device_info.h"

namespace jitscope::desktop {

/// Asks a worker, and waits for it. So the answer is the one that a program would get, and the window neither
/// holds memory on a device nor shares the fate of its driver. Throws UserError and Cancelled.
std::vector<DeviceInfo> probeDevices(const std::stop_token& stop);

}  // namespace jitscope::desktop
