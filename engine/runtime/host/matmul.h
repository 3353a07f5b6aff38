#pragma once

#include "engine/kernel/statement.h"

namespace jitscope {

/// Runs a matrix product through NumPy's loop, one matrix at a time.
void run_matmul(const Statement& product, char* const* buffers);

}  // namespace jitscope
