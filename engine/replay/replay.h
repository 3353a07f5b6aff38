#pragma once

#include "engine/replay/outcome.h"
#include "engine/replay/variation.h"

namespace jitscope::replay {

/// Reproduces the recording if the variation changes nothing, and otherwise predicts. The functions come by
/// falling self time.
Outcome replay(const Recording& recording, const Variation& variation);

/// What any replay of it must allow for.
std::vector<std::string> gaps_in(const Recording& recording);

}  // namespace jitscope::replay
