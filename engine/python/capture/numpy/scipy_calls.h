#pragma once

#include <string>
#include <vector>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Null unless the callee is a ufunc of `scipy.special`, or a function of the table that a node can call with
/// these arguments.
Var call_scipy(Tracer& tracer, Var callee, const Arguments& arguments);

std::vector<std::string> scipy_names();

}  // namespace jitscope::python
