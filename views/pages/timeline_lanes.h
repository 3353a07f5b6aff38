#pragma once

#include <stop_token>

#include "views/widgets/lanes.h"

namespace jitscope::views {

/// Compiles, misses, evictions and changes of settings, then each thread's calls by depth. Throws Cancelled.
std::vector<Lane> timelineLanes(const Scene& scene, int columns, const std::stop_token& stop);

}  // namespace jitscope::views
