#pragma once

#include "engine/python/capture/tracer.h"

/// `math` and the numeric builtins, on numbers that the graph computes. Each gives null for any other call.
namespace jitscope::python {

Var call_math(Tracer& tracer, const std::string& name, const Arguments& arguments);
Var call_numeric_builtin(Tracer& tracer, const std::string& name, const Vars& arguments);

}  // namespace jitscope::python
