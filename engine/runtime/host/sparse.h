#pragma once

#include "engine/kernel/statement.h"

namespace jitscope {

/// A rough guide for scheduling, never shown as a time.
double estimate_sparse_ns(const Statement& statement, char* const* buffers);
/// Adds in the order in which the items are stored, as SciPy does, with any number of threads. Throws
/// UserError at an index that is out of range.
void run_sparse(const Statement& statement, char* const* buffers, int threads);

}  // namespace jitscope
