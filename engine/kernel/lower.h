#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// A graph as statements in program order. The buffers start with the graph's parameters, then its results.
struct Lowered {
  std::vector<Buffer> buffers;
  std::vector<Statement> statements;
};

/// The results must be distinct values that own their memory.
/// Throws Unsupported for control flow, callbacks and symbolic sizes.
Lowered lower(const Graph& graph);

}  // namespace jitscope
