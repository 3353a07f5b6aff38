#pragma once

#include "engine/graph/graph.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// An uninitialised array that owns its memory; a large one takes it from the pool, and gives it back.
/// `memory` holds the symbols of the layout. Both return a new reference, or null with a Python error set.
PyObject* new_array(const Value& value, char* const* memory);
/// `base` is the array of the value's root.
PyObject* new_view(const Value& value, char* const* memory, PyObject* base);
/// An array over the run's own memory, which must not outlive the run.
PyObject* new_borrowed_array(const Value& value, char* const* memory, bool is_writeable);
/// Of a value of rank 0: a NumPy scalar, or else a Python bool, int or float.
py::object new_scalar(const Value& value, char* const* memory, bool as_python_number);

}  // namespace jitscope::python
