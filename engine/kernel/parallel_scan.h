#pragma once

#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Whether a statement that keeps its order would be long work for a few threads.
bool is_mostly_serial(const Statement& statement);

bool may_scan_in_stretches(const Statement& scan);

/// A long running sum as many short ones: one over the totals of its stretches, and then one for each
/// stretch. Empty for any other statement. One that has no loops computes a symbol of those after it.
std::vector<Statement> parallel_scan(const Statement& scan, std::vector<Buffer>& buffers);

}  // namespace jitscope
