#pragma once

#include "engine/devices/backend.h"

namespace jitscope {

/// Loads the module that holds LLVM, at the first call. Throws Unsupported, with the reason, if it is
/// missing.
Backend& cpu_backend();

}  // namespace jitscope
