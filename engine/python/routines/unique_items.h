#pragma once

#include <memory>

#include "engine/graph/routine.h"

namespace jitscope::python {

/// `np.unique` of `int64` or `float64`. The operands are a dense vector; room for as many values, and for as
/// many counts; and how many there are. It declines at a NaN or a -0.0, of which NumPy keeps the one that its
/// sort puts first. Null if NumPy offers no sort for the dtype.
std::shared_ptr<const Routine> unique_items(DType dtype);

}  // namespace jitscope::python
