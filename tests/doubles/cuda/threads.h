#pragma once

#include <string>

#include "tests/doubles/cuda/machine.h"

namespace gpu_double {

struct Grid {
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
};

/// Runs each thread of a block as a fiber, up to its next barrier, in an order that changes from block to
/// block: so a missing barrier gives wrong results. Gives the rule that the kernel broke, if any.
std::string run_grid(const KernelEntry& kernel, const Grid& grid, const unsigned long long* words);

}  // namespace gpu_double
