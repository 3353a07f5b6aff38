#pragma once

#include <cstdint>
#include <span>

#include "engine/replay/recording.h"

namespace jitscope::replay {

/// How much later a whole run ends if each process ends that much later. Parents are taken to wait for their
/// children, and each of the two groups to overlap as it did.
int64_t shift_of_the_whole(std::span<const Recording::Process> processes, std::span<const int64_t> shifts_ns);

}  // namespace jitscope::replay
