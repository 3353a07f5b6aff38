#pragma once

#include "engine/python/capture/tracer.h"

/// Python's complex numbers, computed part by part as CPython does. A result that is not finite is left to
/// it, since its rules for those change from one release to the next.
namespace jitscope::python {

/// Null unless an operand is a Python complex, and one is known only at run time.
Var operate_on_complex(Tracer& tracer, Operator op, const Vars& operands);
/// `complex(real, imaginary)`. Null unless they are real scalars, and not all of them constants.
Var make_complex(Tracer& tracer, const Vars& parts);
Var conjugate_of(Tracer& tracer, const var::Complex& number);

}  // namespace jitscope::python
