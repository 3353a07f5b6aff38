#pragma once

#include <memory>

#include "engine/graph/routine.h"

namespace jitscope::python {

/// Copies its first operand onto its second. They are rows of one length that may overlap, and whose items
/// lie side by side in one direction.
std::shared_ptr<const Routine> shifted_copy();

}  // namespace jitscope::python
