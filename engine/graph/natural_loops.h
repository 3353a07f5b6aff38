#pragma once

#include <set>
#include <vector>

#include "engine/graph/graph.h"

namespace jitscope {

struct NaturalLoop {
  /// Its head, and those of the loops inside it, included.
  std::set<BlockId> blocks;
  /// The blocks outside it that lead to its head.
  std::vector<BlockId> entries;
};

/// One for each head that some block leads back to.
std::vector<NaturalLoop> natural_loops_of(const Graph& graph);

}  // namespace jitscope
