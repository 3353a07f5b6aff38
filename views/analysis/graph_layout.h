#pragma once

#include <optional>
#include <vector>

#include "engine/core/outline.h"

namespace jitscope::views {

/// Where to draw a graph's nodes, in units of one node. Each task has rows to itself, so that a box around
/// its nodes holds no others.
struct GraphLayout {
  struct Place {
    double column = 0;
    int row = 0;
    /// A position in `bands`.
    size_t band = 0;
  };

  struct Band {
    uint32_t block = 0;
    std::optional<uint32_t> task;
  };

  std::vector<Place> places;
  /// From the top.
  std::vector<Band> bands;
  int rows = 0;
};

GraphLayout lay_out(const Outline& outline);

}  // namespace jitscope::views
