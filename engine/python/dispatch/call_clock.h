#pragma once

#include "engine/core/quick_clock.h"
#include "engine/records/call.h"

namespace jitscope::python {

/// It times calls, of which reading the system's clock twice would be a large part. The interpreter lock
/// protects it.
inline constinit QuickClock<> call_clock;

inline int64_t ns_since_start(const Call& call) { return call_clock.now_ns() - call.start_ns; }

}  // namespace jitscope::python
