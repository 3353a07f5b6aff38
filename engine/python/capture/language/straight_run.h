#pragma once

#include <functional>

#include "engine/python/capture/tracer.h"

/// Code that is traced as a part of one instruction, because Python could not take over in its middle: a
/// generator, an `__init__` or an operator's method. It may neither branch on array data nor write to an
/// array.
namespace jitscope::python {

/// Hands over each item that it yields, and gives what it returns.
Var run_straight(Tracer& tracer, const var::Entering& call, const std::function<void(Var)>& take);
/// The result of a call, which `callee` names for people. It may assign nothing but to objects of its own.
Var call_straight(Tracer& tracer, Var function, const Arguments& arguments, const std::string& callee);

}  // namespace jitscope::python
