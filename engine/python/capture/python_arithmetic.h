#pragma once

#include "engine/python/bytecode/bytecode.h"
#include "engine/python/capture/tracer.h"

/// Python's own arithmetic, in the graph. Where Python would raise, or an int would outgrow 64 bits, a check
/// hands the work back to it.
namespace jitscope::python {

/// Null unless the operands are Python numbers, one of which the graph computes.
Var operate_at_run_time(Tracer& tracer, Operator op, const Vars& operands);

Size checked_product(Builder& builder, const Size& left, const Size& right);
/// Rounds towards minus infinity.
Size floor_quotient(Builder& builder, const Size& dividend, const Size& divisor);
/// The C library's function on float64 scalars, with a check for where Python's would raise.
ValueId call_c_math(Builder& builder, std::string_view name, const Values& operands);

}  // namespace jitscope::python
