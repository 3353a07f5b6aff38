#pragma once

#include <vector>

#include "engine/python/bytecode/bytecode.h"

namespace jitscope::python {

/// A jump by which a handler, done with its exception, goes back to the code that runs without one.
struct Recovery {
  int jump = 0;
  /// Of the stack there. It holds no null.
  int depth = 0;
};

/// In the order of the code.
std::vector<Recovery> find_recoveries(const Bytecode& bytecode);

}  // namespace jitscope::python
