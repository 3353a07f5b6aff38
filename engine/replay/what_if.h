#pragma once

#include "engine/replay/simulation.h"

namespace jitscope::replay {

/// The run under other settings. A function that they make no difference to keeps its recorded calls, so
/// the errors of the simulation reach only what changes. `witness` may be null.
Outcome what_if(Model& model, const Variation& variation, Witness* witness = nullptr);

/// How much sooner than the recording it ends.
Estimate gain_of(const Outcome& outcome, const Recording& recording);

}  // namespace jitscope::replay
