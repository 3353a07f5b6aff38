#pragma once

#include "engine/python/numpy_api.h"
#include "engine/python/slots.h"

namespace jitscope::python {

/// Guesses whether a call of a Python function works on arrays: whether its arguments, closure, defaults or
/// globals lead to an array or a NumPy function, through containers and the attributes that its code names.
/// It runs no user code, and looks at a bounded number of objects.
bool reaches_arrays(const VectorCall& call);

/// A look at the arguments alone, cheap enough for every call.
bool is_given_an_array(const VectorCall& call);

/// The full search, of what a call returned.
bool holds_arrays(PyObject* result);

}  // namespace jitscope::python
