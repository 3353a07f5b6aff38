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
#include <string_view>

#include "engine/core/dtype.h"

namespace jitscope::python {

namespace py = pybind11;

/// The NumPy modules that the engine consults. Like every Python object in a static, they are never released.
struct NumPy {
  py::handle module;
  /// `numpy._core._multiarray_umath`, which has every ufunc under its own name, whatever is patched in
  /// `numpy`.
  py::handle core;
  /// Such as "2.6".
  std::string release;
  bool is_newer_than_known = false;
  /// It is known, or JITSCOPE_TRUST_NUMPY names it.
  bool is_trusted = false;
};

/// Imports NumPy and its C API at the first call, so that a script can set up its environment before.
const NumPy& numpy();
/// Throws Unsupported where compiled code could not be relied on to do what this Python and NumPy do.
void require_support();
/// Whether the program has imported NumPy.
bool is_numpy_imported();
/// What allocates arrays unless the program sets another. Null until the program has loaded NumPy's core.
PyDataMemAllocator* default_allocator();

inline PyArrayObject* as_array(py::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

/// Nothing for a type that kernels cannot hold.
std::optional<DType> dtype_from_number(int type_number);
int type_number_of(DType dtype);
py::object descriptor_of(DType dtype);
/// Throws Unsupported for a dtype that kernels cannot hold.
DType dtype_of_descriptor(py::handle descriptor);

/// Whether it is a NumPy function that calls `__array_function__`.
inline bool is_array_function(PyObject* object) {
  return std::string_view(Py_TYPE(object)->tp_name) == "numpy._ArrayFunctionDispatcher";
}
/// Whether it names a dtype, other than as a string.
inline bool is_dtype_like(PyObject* object) { return PyType_Check(object) || PyArray_DescrCheck(object); }
/// Whether it is `np.finfo` or `np.iinfo`.
bool is_limits_class(PyObject* object);

/// For a PyMethodDef, whose flags give the true signature.
template <class Function>
PyCFunction as_c_function(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

/// Takes over a new reference; throws the pending Python error if it is null.
py::object owned(PyObject* object);
/// Call it in a handler of std::exception. It passes that on to Python, and gives null.
PyObject* set_python_error();
/// UTF-8, whatever the string holds.
std::string to_utf8(py::handle string);

}  // namespace jitscope::python
