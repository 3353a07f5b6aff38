#pragma once

#include "engine/python/api/numpy_api.h"

/// Arithmetic on the Python numbers that a graph takes as inputs.
///
/// It runs among the guards, in CPython, before the graph: so ints never wrap, and an operation that would
/// raise only fails its guard. Each returns a new reference, or null with no error set.
namespace jitscope::python {

/// `function(first)` or `function(first, second)`, for a builtin that has no effects.
PyObject* compute_number(PyObject* function, PyObject* first, PyObject* second);

/// The NumPy scalar that a weak number becomes beside arrays of `dtype`; null where NumPy would raise or
/// warn. A float never becomes an integer.
PyObject* number_as_scalar(PyObject* number, DType dtype);

/// For two objects of one type: whether they are NumPy float or complex scalars with the same bits.
bool is_same_inexact_scalar(PyObject* left, PyObject* right);

}  // namespace jitscope::python
