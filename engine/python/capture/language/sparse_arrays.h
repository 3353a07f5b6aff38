#pragma once

#include "engine/python/bytecode/bytecode.h"
#include "engine/python/capture/tracer.h"

/// Sparse arrays in a graph. What is not here throws Unsupported, and so goes to SciPy.
namespace jitscope::python {

Var operate_on_sparse(Tracer& tracer, Operator op, const Vars& operands, bool in_place);
Var load_sparse_attribute(Tracer& tracer, Var owner, const py::object& name);
Var call_sparse_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments);

}  // namespace jitscope::python
