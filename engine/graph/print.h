#pragma once

#include <string>

#include "engine/graph/graph.h"

namespace jitscope {

/// A line a node, block by block.
std::string to_string(const Graph& graph);

}  // namespace jitscope
