#pragma once

#include <memory>

#include "engine/graph/routine.h"

namespace jitscope::python {

/// The operands are a dense mask, a step, and room for a result for each true item. Each result is
/// such an item's position times the step.
std::shared_ptr<const Routine> true_positions();

}  // namespace jitscope::python
