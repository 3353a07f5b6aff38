#pragma once

#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Turns a loop and its only inner loop into one longer loop, wherever every access runs evenly through both.
void coalesce_loops(std::vector<Nest>& nests, size_t depth = 0);

}  // namespace jitscope
