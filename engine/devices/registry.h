#pragma once

#include "engine/devices/driver.h"

namespace jitscope {

/// Opens it at the first call. Any thread may ask. Throws UserError, with the reason and the mend.
Driver& driver_of(Device device);
/// Whether this process was forked from one that had loaded that vendor's libraries, and must not call them.
bool is_lost_to_fork(Device device);

}  // namespace jitscope
