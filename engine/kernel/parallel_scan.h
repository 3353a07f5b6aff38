#pragma once

#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Whether a statement that keeps its order would be long work for a few threads.
bool is_mostly_serial(const Statement& statement);

/// Such a running sum as many short ones: one for each stretch, and then one over the stretches' totals.
/// Empty for any other statement. If the first has no loops, it computes a symbol of the others.
std::vector<Statement> parallel_scan(const Statement& scan, std::vector<Buffer>& buffers);

}  // namespace jitscope
