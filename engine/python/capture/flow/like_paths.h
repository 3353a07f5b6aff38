#pragma once

#include <set>
#include <vector>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Paths that can share a block.
struct LikePaths {
  std::vector<Path> members;
  std::set<Route> varying;
};

/// For paths that have come to one place. Locals are made Mixed where that leaves fewer groups.
std::vector<LikePaths> group_like_paths(Tracer& tracer, std::vector<Path> paths);

}  // namespace jitscope::python
