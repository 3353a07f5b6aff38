#pragma once

#include "engine/devices/interface/driver.h"

namespace jitscope {

/// Opens it at the first call. Any thread may ask. Throws UserError, with the reason and the mend.
Driver& driver_of(Device device);
/// Whether this process was forked from one that had loaded that vendor's libraries, and must not call them.
bool is_lost_to_fork(Device device);

/// The CPU, then each vendor's devices, or one row that says why it has none. It loads their libraries.
std::vector<DeviceInfo> list_devices();
/// The same for one device.
DeviceInfo describe_device(Device device);
/// Throws UserError, with the reason and the mend, unless this process can run on it.
void require_device(Device device);

}  // namespace jitscope
