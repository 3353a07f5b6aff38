#pragma once

#include <vector>

#include "engine/python/api/jit_object.h"
#include "engine/settings/settings.h"

namespace jitscope::python {

/// The class of what `jitscope.jit` returns.
PyTypeObject* jit_function_type();
/// Returns a new reference, or null with a Python error set.
PyObject* new_jit_function(PyObject* callable, std::vector<Assignment> own_settings);
/// The same, for a function with the code of the one that `lender` wraps. The two share entries and stats.
PyObject* new_jit_function_like(PyObject* lender, PyObject* function);

}  // namespace jitscope::python
