#pragma once

#include "engine/devices/interface/backend.h"

namespace jitscope {

/// Loads the module that holds LLVM; with `as_fresh_copy`, one that shares no state with any loaded before.
/// The backend lives as long as the process. Throws Unsupported, with the reason, if the module is missing.
Backend& load_cpu_backend(bool as_fresh_copy);

}  // namespace jitscope
