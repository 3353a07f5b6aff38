#pragma once

#include "views/widgets/lanes.h"

namespace jitscope::views {

/// What a thread did over the range: each pixel is shared out among the kinds of its samples.
Lane sampleLane(const Scene& scene, storage::ThreadKey thread, const PixelGrid& grid);
std::vector<LegendItem> kindLegend();

}  // namespace jitscope::views
