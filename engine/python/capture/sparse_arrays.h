#pragma once

#include "engine/python/capture/tracer.h"
#include "engine/python/codecs/bytecode.h"

/// Sparse arrays in a graph. What is not here throws Unsupported, and so goes to SciPy.
namespace jitscope::python {

/// Its type must have been guarded. One that graphs cannot hold is an Object.
Variable::State read_sparse(Tracer& tracer, Slot slot, SparseFormat format);

Var operate_on_sparse(Tracer& tracer, Operator op, const Vars& operands, bool in_place);
Var load_sparse_attribute(Tracer& tracer, Var owner, const py::object& name);
Var call_sparse_method(Tracer& tracer, Var self, const std::string& name, const Arguments& arguments);

}  // namespace jitscope::python
