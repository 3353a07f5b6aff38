#pragma once

#include <cstdint>

#include "engine/replay/simulation.h"

namespace jitscope::replay {

/// The time in all functions if each call had run on its fastest side and device, and compiling had been
/// free.
int64_t best_in_hindsight_ns(const Model& model);

}  // namespace jitscope::replay
