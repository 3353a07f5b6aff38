#pragma once

#include "engine/core/float_flags.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Whether `run_blocked_product` may compute it, and is likely to be quicker than the BLAS.
bool suits_blocked_product(const Statement& product, char* const* buffers);

/// A product of real matrices, on our own threads. The BLAS's go on spinning after a product, on the cores
/// that the next kernel needs, and take a stack of small matrices one at a time.
///
/// The result does not depend on `threads`. The flags that it gives may say more than NumPy would.
FloatFlags run_blocked_product(const Statement& product, char* const* buffers, int threads);

}  // namespace jitscope
