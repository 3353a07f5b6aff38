#pragma once

#include <Python.h>

#include "engine/python/api/callee.h"

namespace jitscope::python {

/// What `jitscope.jit` returns. dispatch/jit_function.cpp gives it its behaviour.
struct JitObject {
  /// It has the layout of a function, so that it can be one for a while.
  PyFunctionObject head;
  /// Null once the collector has cleared it.
  PyObject* wrapped;
  Callee* callee;
  /// The owner of `callee`, or null for this. It refers to nothing of the program, so it is in no cycle.
  PyObject* lender;
};

/// Filled in before the first such object is made.
inline PyTypeObject jit_object_type{};

inline bool is_jit_function(PyObject* object) { return Py_IS_TYPE(object, &jit_object_type); }
inline bool is_python_function(PyObject* object) { return PyFunction_Check(object); }
inline JitObject& as_jit_object(PyObject* object) { return *reinterpret_cast<JitObject*>(object); }
/// Borrowed.
inline PyObject* wrapped_by(PyObject* jit_function) { return as_jit_object(jit_function).wrapped; }

}  // namespace jitscope::python
