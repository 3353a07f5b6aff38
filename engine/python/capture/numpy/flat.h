#pragma once

#include "engine/python/capture/tracer.h"

/// `array.flat`, for as long as it has not been advanced. Capture keeps it as a Method, which an exit looks
/// up again.
namespace jitscope::python {

/// The vector that it runs through. Null for anything else, and throws Unsupported unless the array is in C
/// order.
Var vector_behind_flat(Tracer& tracer, Var variable);
/// `flat[index]` and `flat[index] = value`, on that vector.
Var load_flat_item(Tracer& tracer, Var vector, Var index);
void store_flat_item(Tracer& tracer, Var vector, Var index, Var value);

}  // namespace jitscope::python
