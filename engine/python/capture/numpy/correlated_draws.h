#pragma once

#include <functional>

#include "engine/python/capture/tracer.h"
#include "engine/python/routines/bit_source.h"

namespace jitscope::python {

/// `multivariate_normal`, for a float64 vector and matrix. `size` is empty for one draw, and `draw_normals`
/// draws standard ones of a shape. Throws Unsupported, with `failure`, if this NumPy computes it in another
/// way.
Var draw_correlated(Tracer& tracer, GeneratorClass kind, Var mean, Var covariance, const Sizes& size,
                    const std::function<Var(const Sizes&)>& draw_normals, const Reason& failure);

}  // namespace jitscope::python
