#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Its type must have been guarded. One that graphs cannot hold is an Object.
Variable::State read_sparse(Tracer& tracer, Slot slot, SparseFormat format);

}  // namespace jitscope::python
