#pragma once

#include <memory>

#include "engine/devices/cpu/accumulator.h"
#include "engine/graph/primitive.h"

/// Reductions that are faster on their items' bits. Each folds into `so_far`, unless that is null.
namespace jitscope::cpu {

/// Takes bools, and gives the number of true ones as `dtype`.
std::unique_ptr<Accumulator> start_count(Lanes& lanes, DType dtype, llvm::Value* so_far);

/// A maximum or minimum of `float32` or `float64`. It takes less for each step than a `LaneAccumulator`, and
/// more at its end.
std::unique_ptr<Accumulator> start_float_extreme(Lanes& lanes, Reduction reduction, DType dtype,
                                                 unsigned width, llvm::Value* so_far);

}  // namespace jitscope::cpu
