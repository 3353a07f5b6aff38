#pragma once

#include <string>

#include "engine/graph/graph.h"

namespace jitscope {

/// A line a node, with regions indented.
std::string to_string(const Graph& graph);

}  // namespace jitscope
