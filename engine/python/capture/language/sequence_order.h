#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Compares two tuples or two lists item by item. Null unless all items are real scalars, and not all
/// constants. `is_only_tested`: only the truth of the answer matters.
Var compare_sequences(Tracer& tracer, Operator op, const Vars& operands, bool is_only_tested = false);

}  // namespace jitscope::python
