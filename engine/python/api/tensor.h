#pragma once

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// A `jitscope.Tensor`. Its payload holds its items: a NumPy array or scalar, or a sparse array.
struct TensorObject {
  PyObject base;
  PyObject* payload;
};

/// The package's classes, which it registers on import.
struct TensorClasses {
  PyTypeObject* tensor = nullptr;
  PyTypeObject* row_tensor = nullptr;
};
inline TensorClasses tensor_classes;

inline bool is_tensor(PyObject* object) {
  return Py_IS_TYPE(object, tensor_classes.tensor) || Py_IS_TYPE(object, tensor_classes.row_tensor);
}
inline PyObject* payload_of(PyObject* tensor) { return reinterpret_cast<TensorObject*>(tensor)->payload; }

bool can_be_payload(PyObject* object);
py::object new_tensor(py::handle payload);

}  // namespace jitscope::python
