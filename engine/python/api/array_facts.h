#pragma once

#include <cstdint>
#include <vector>

#include "engine/core/layout.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// Everything about an array, bar its contents, that a graph is specialised on.
struct ArrayFacts {
  int type_number = 0;
  /// Aligned, in native byte order, and with no metadata.
  bool is_plain = false;
  /// `any_extent` matches 2 or more: an extent of 1 would broadcast, and one of 0 has no strides.
  std::vector<npy_intp> shape;
  std::vector<npy_intp> strides;
  /// If not empty, for each axis: -1, or the axis that one step of it spans exactly, whatever `strides` says.
  std::vector<int> spans;

  static constexpr npy_intp any_extent = -1;

  static ArrayFacts of(PyArrayObject* array);
  [[nodiscard]] Axes innermost_first() const;
  [[nodiscard]] bool match(PyObject* object) const;
};

/// As ArrayFacts::is_plain.
inline bool is_plain_array(PyArrayObject* array) {
  return PyArray_ISALIGNED(array) && PyArray_ISNOTSWAPPED(array) &&
         PyDataType_METADATA(PyArray_DESCR(array)) == nullptr;
}

[[gnu::always_inline]] inline bool ArrayFacts::match(PyObject* object) const {
  if (!PyArray_CheckExact(object)) return false;
  PyArrayObject* array = as_array(object);
  const int rank = PyArray_NDIM(array);
  if (PyArray_TYPE(array) != type_number || rank != std::ssize(shape)) return false;
  const npy_intp* own_extents = PyArray_DIMS(array);
  const npy_intp* own_strides = PyArray_STRIDES(array);
  for (int axis = 0; axis < rank; ++axis) {
    const bool has_extent =
        own_extents[axis] == shape[axis] || (shape[axis] == any_extent && own_extents[axis] >= 2);
    if (!has_extent) return false;
    const int inner = spans.empty() ? -1 : spans[axis];
    if (own_strides[axis] != (inner < 0 ? strides[axis] : own_strides[inner] * own_extents[inner])) {
      return false;
    }
  }
  return is_plain_array(array) == is_plain;
}

/// A hash of an array's strides that does not change with its shape while each axis spans the one inside it.
uint64_t stride_pattern_of(PyArrayObject* array);

/// False for shared memory, a mapped file, and a view of an operand that was only lent.
inline bool has_memory_of_its_own(PyArrayObject* array) {
  PyObject* base = PyArray_BASE(array);
  if (base == nullptr) return PyArray_CHKFLAGS(array, NPY_ARRAY_OWNDATA) != 0;
  return PyArray_Check(base) && has_memory_of_its_own(as_array(base));
}

}  // namespace jitscope::python
