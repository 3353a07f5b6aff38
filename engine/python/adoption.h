#pragma once

#include <Python.h>

/// How a recording gets between an undecorated function and its callers.
///
/// A frame evaluation hook would stop CPython from inlining every Python call in the process. Instead, the
/// function object itself is switched to a subclass of `function` with its own vectorcall. It keeps its
/// identity, code and traceback, and is switched back, to full speed, if it turns out not to use arrays.
namespace jitscope::python {

class Dispatcher;

/// A callable that adopts the function that it is given, and returns it. Borrowed.
PyObject* adoption_hook();
bool is_adoption_hook(PyObject* object);

/// Makes an adopted function plain again; does nothing to any other object.
void release_adopted(PyObject* object);
/// Null unless the object is an adopted function.
Dispatcher* dispatcher_of_adopted(PyObject* object);

}  // namespace jitscope::python
