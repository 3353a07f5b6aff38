#pragma once

#include "engine/replay/outcome.h"
#include "engine/replay/recording.h"

namespace jitscope::replay {

/// Gives a fresh policy the recorded inputs, and checks each of its decisions against the recorded one.
Outcome reproduce(const Recording& recording);

}  // namespace jitscope::replay
