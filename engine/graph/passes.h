#pragma once

#include "engine/graph/graph.h"

namespace jitscope {

/// Throws InternalError unless every value is defined before its use and every node is well typed.
void verify(const Graph& graph);

/// Drops nodes whose results nothing needs. Keeps effects, and whatever can warn.
Graph remove_dead_code(Graph graph);

/// Runs every pass in order, verifying the graph before and after each.
Graph optimise(Graph graph);

}  // namespace jitscope
