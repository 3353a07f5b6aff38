#pragma once

#include <pybind11/pybind11.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL jitscope_array_api
#define PY_UFUNC_UNIQUE_SYMBOL jitscope_ufunc_api
#ifndef JITSCOPE_DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include <optional>
#include <string>

#include "engine/core/dtype.h"

namespace jitscope::python {

namespace py = pybind11;

/// The NumPy modules that the engine consults. Like every Python object in a static, they are never released.
struct NumPy {
  py::handle module;
  /// `numpy._core._multiarray_umath`, which has every ufunc under its own name, whatever is patched in
  /// `numpy`.
  py::handle core;
};

/// Imports NumPy and its C API at the first call, so that a script can set up its environment before.
const NumPy& numpy();
/// Whether the program has imported NumPy.
bool is_numpy_imported();

inline PyArrayObject* as_array(py::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

/// Nothing for a type that kernels cannot hold.
std::optional<DType> dtype_from_number(int type_number);
int type_number_of(DType dtype);
py::object descriptor_of(DType dtype);
/// Throws Unsupported for a dtype that kernels cannot hold.
DType dtype_of_descriptor(py::handle descriptor);

/// Whether it is `np.finfo` or `np.iinfo`.
bool is_limits_class(PyObject* object);

/// Takes over a new reference; throws the pending Python error if it is null.
py::object owned(PyObject* object);
/// UTF-8, whatever the string holds.
std::string to_utf8(py::handle string);

}  // namespace jitscope::python
