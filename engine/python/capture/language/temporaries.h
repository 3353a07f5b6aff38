#pragma once

#include "engine/python/capture/language/operators.h"

/// NumPy writes the result of an operator into a large operand that nothing else refers to. That shows: the
/// result keeps the operand's memory order, and a complex product rounds otherwise with its factors swapped.
namespace jitscope::python {

/// `left op right`, for operands that have just been popped.
Var operate_on_popped(Tracer& tracer, Operator op, Var left, Var right);

/// Whether a sum written into `total` could have another memory order than a new one.
bool could_show_reuse(Tracer& tracer, Var total, Var other);

}  // namespace jitscope::python
