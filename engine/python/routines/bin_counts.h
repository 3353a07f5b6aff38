#pragma once

#include <memory>

#include "engine/graph/routine.h"

namespace jitscope::python {

/// `np.bincount`. The operands are dense vectors: the `int64` bins, perhaps their `float64` weights, and the
/// totals. It declines a bin that is out of range.
std::shared_ptr<const Routine> bin_counts();

}  // namespace jitscope::python
