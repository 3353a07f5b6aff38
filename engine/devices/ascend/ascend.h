#pragma once

#include <memory>

#include "engine/devices/interface/driver.h"

namespace jitscope {

/// Throws UserError, saying what is missing and the mend, if there is no device to run on.
std::unique_ptr<Vendor> load_ascend();

}  // namespace jitscope
