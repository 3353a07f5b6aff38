#pragma once

#include "engine/core/math_rules.h"

/// What the NumPy in use does, found by trying it, because that depends on its build and on the processor.
namespace jitscope::python {

SumCuts sum_cuts_of_numpy();

/// Whether its complex products and magnitudes round as the engine's primitives do.
bool has_usual_complex_loops();

/// Whether `a * 2 + b` writes its sum into the product, once that is large.
bool reuses_temporaries();
/// Whether it does so for a NumPy scalar on the left of a temporary too.
bool reuses_temporaries_after_scalars();

}  // namespace jitscope::python
