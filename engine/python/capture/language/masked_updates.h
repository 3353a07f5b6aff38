#pragma once

#include "engine/python/capture/tracer.h"

/// `a[mask] += number` and its kin, as one pass over `a` that fuses. Instruction by instruction, it would
/// count the true items, gather them and scatter them back.
namespace jitscope::python {

struct MaskedUpdate {
  /// The instruction that loads the number, and the one after the statement.
  int operand = 0;
  int end = 0;
  Operator op = Operator::add;
};

/// At a `load_item` whose operands are still on the stack.
std::optional<MaskedUpdate> masked_update_here(Tracer& tracer);
/// False, having changed nothing, unless the operand is a real number.
bool update_under_mask(Tracer& tracer, Var array, Var mask, Operator op, Var operand);

}  // namespace jitscope::python
