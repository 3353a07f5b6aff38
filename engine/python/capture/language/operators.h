#pragma once

#include "engine/python/bytecode/bytecode.h"
#include "engine/python/capture/tracer.h"

namespace jitscope::python {

struct OperatorInfo {
  const char* function;  ///< In the `operator` module.
  const char* ufunc;
};

const OperatorInfo& info_of(Operator op);
bool is_unary(Operator op);
Var operate(Tracer& tracer, Operator op, const Vars& operands, bool in_place = false);

/// Both give a Python bool, constant or not.
Var truth_of(Tracer& tracer, Var variable);
Var negation_of(Tracer& tracer, Var variable);
/// Throws NeedsConstant if only the run can tell.
bool truth(Tracer& tracer, Var variable);
bool is_same_object(Tracer& tracer, Var left, Var right);

}  // namespace jitscope::python
