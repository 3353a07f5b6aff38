#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernel/access.h"

namespace jitscope {

/// One for each value; those that own no memory are unused.
std::vector<Buffer> find_buffers(const Graph& graph);

}  // namespace jitscope
