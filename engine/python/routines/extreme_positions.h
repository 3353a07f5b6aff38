#pragma once

#include <memory>

#include "engine/graph/routine.h"

namespace jitscope::python {

/// `argmax` or `argmin` by NumPy's own function. The operands are dense rows that are not empty, and room for
/// a position in each.
std::shared_ptr<const Routine> extreme_positions(Reduction extreme, DType dtype);

}  // namespace jitscope::python
