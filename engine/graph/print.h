#pragma once

#include <string>

#include "engine/graph/graph.h"

namespace jitscope {

/// A line a node, block by block.
std::string to_string(const Graph& graph);

/// Without its operands and results.
std::string describe(const Graph& graph, const Node& node);
/// "float32[3, 4]".
std::string describe(const Value& value);

}  // namespace jitscope
