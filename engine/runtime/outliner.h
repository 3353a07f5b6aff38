#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/core/outline.h"
#include "engine/runtime/executable.h"

namespace jitscope {

/// What only the front end knows of a graph.
struct GraphNames {
  std::map<ValueId, std::string> inputs;
  /// By Site::scope.
  std::vector<std::string> files;
};

/// `executable` is the graph's, or null.
Outline outline_of(const Graph& graph, const GraphNames& names, const Executable* executable);

}  // namespace jitscope
