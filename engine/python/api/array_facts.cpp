#include "engine/python/api/array_facts.h"

#include <algorithm>
#include <array>

#include "engine/core/hash.h"

namespace jitscope::python {

ArrayFacts ArrayFacts::of(PyArrayObject* array) {
  const int rank = PyArray_NDIM(array);
  return {PyArray_TYPE(array),
          is_plain_array(array),
          {PyArray_DIMS(array), PyArray_DIMS(array) + rank},
          {PyArray_STRIDES(array), PyArray_STRIDES(array) + rank}};
}

Axes ArrayFacts::innermost_first() const {
  Axes order = fortran_order(shape.size());
  std::ranges::stable_sort(order, {}, [&](size_t axis) { return std::abs(strides[axis]); });
  return order;
}

uint64_t stride_pattern_of(PyArrayObject* array) {
  const npy_intp* strides = PyArray_STRIDES(array);
  const int rank = PyArray_NDIM(array);
  // As ArrayFacts::innermost_first, without allocating.
  std::array<int, NPY_MAXDIMS> order;
  for (int placed = 0; placed < rank; ++placed) {
    const int axis = rank - 1 - placed;
    int depth = placed;
    for (; depth > 0 && std::abs(strides[order[depth - 1]]) > std::abs(strides[axis]); --depth) {
      order[depth] = order[depth - 1];
    }
    order[depth] = axis;
  }
  Hash hash;
  npy_intp spanned = PyArray_ITEMSIZE(array);
  for (int depth = 0; depth < rank; ++depth) {
    const int axis = order[depth];
    hash.add(axis).add(strides[axis] == spanned ? INT64_MIN : strides[axis]);
    spanned = strides[axis] * PyArray_DIM(array, axis);
  }
  return hash.value();
}

}  // namespace jitscope::python
