#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

struct SliceRange {
  int64_t start = 0;
  int64_t count = 0;
  int64_t step = 1;
};

SliceRange range_of_slice(Tracer& tracer, Var slice, int64_t length);

/// Counted from the start, and checked to be in range.
Size checked_position(Tracer& tracer, Var index, const Size& extent);

Var load_array_item(Tracer& tracer, Var array, Var index);
void store_array_item(Tracer& tracer, Var array, Var index, Var value);

}  // namespace jitscope::python
