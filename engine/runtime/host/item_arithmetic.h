#pragma once

#include <complex>
#include <span>

#include "engine/graph/primitive.h"

namespace jitscope {

/// Any primitive but `library` on single items, as generated code computes it.
Scalar compute_item(Primitive primitive, std::span<const Scalar> operands, DType result);

std::complex<double> as_complex(const Scalar& value);
/// For a float or a complex dtype.
Scalar from_complex(DType dtype, std::complex<double> value);

}  // namespace jitscope
