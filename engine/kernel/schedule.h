#pragma once

#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernel/kernel.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// A graph as fused kernels and matrix products, in an order in which they may run. No device is assumed.
struct Schedule {
  /// The index of a kernel, or a matrix product.
  using Step = std::variant<size_t, Statement>;

  /// The graph's parameters, then its results, then the rest.
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  std::vector<Step> steps;
};

Schedule schedule(const Graph& graph);

}  // namespace jitscope
