#pragma once

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// A dict or an OrderedDict, whose items can be read and replaced without running any code.
inline bool is_plain_dict(PyObject* object) {
  return PyDict_CheckExact(object) || PyODict_CheckExact(object);
}

/// The tuple of such a dict's keys, in the order of a loop. Null unless all are strings or ints.
inline py::object plain_keys_of(PyObject* dict) {
  PyObject* key = nullptr;
  for (Py_ssize_t cursor = 0; PyDict_Next(dict, &cursor, &key, nullptr) != 0;) {
    if (!PyUnicode_CheckExact(key) && !PyLong_CheckExact(key)) return {};
  }
  auto keys = py::reinterpret_steal<py::object>(PySequence_Tuple(dict));
  if (!keys) PyErr_Clear();
  return keys;
}

}  // namespace jitscope::python
