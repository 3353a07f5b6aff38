#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

/// Builtins that walk over an array item by item, as one reduction. Both give null for anything else.
namespace jitscope::python {

/// `min`, `max`, `any` or `all` of a vector.
Var fold_vector(Tracer& tracer, const std::string& builtin, Var vector);
/// `item in array`, for a scalar.
Var find_in_array(Tracer& tracer, Var array, Var item);

}  // namespace jitscope::python
