#pragma once

#include "engine/replay/simulation.h"

namespace jitscope::replay {

/// Reproduces the recording if the variation changes nothing, and otherwise predicts. The functions come by
/// falling self time.
Outcome replay(const Recording& recording, const Variation& variation);

/// Predicts even if the variation changes nothing. `witness` may be null.
Outcome predict(Model& model, const Variation& variation, Witness* witness);

/// What any replay of it must allow for.
std::vector<std::string> gaps_in(const Recording& recording);

}  // namespace jitscope::replay
