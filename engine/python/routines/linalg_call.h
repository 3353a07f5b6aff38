#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/core/float_flags.h"
#include "engine/graph/routine.h"

namespace jitscope::python {

/// Calls the loop of one of `np.linalg`'s generalised ufuncs on square matrices. The operands are its inputs
/// and then its outputs, all with `batch_rank` leading axes, at most one. It declines on any of
/// `fatal_flags`, by which the loop reports a singular matrix.
std::shared_ptr<const Routine> linalg_call(std::string name, LibraryFunction function, size_t batch_rank,
                                           FloatFlags fatal_flags);

}  // namespace jitscope::python
