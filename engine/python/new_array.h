#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/python/numpy_api.h"

namespace jitscope::python {

/// A layout in the form that NumPy takes it.
struct ArraySpec {
  int type_number = 0;
  std::vector<npy_intp> shape;
  std::vector<npy_intp> strides;
  npy_intp offset = 0;
  npy_intp bytes = 0;

  static ArraySpec of(const Value& value);
};

/// An uninitialised array that owns its memory; a large one takes it from the pool, and gives it back.
/// Both return a new reference, or null with a Python error set.
PyObject* new_array(const ArraySpec& spec);
PyObject* new_view(const ArraySpec& spec, PyObject* base);

}  // namespace jitscope::python
