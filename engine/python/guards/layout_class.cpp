#include "engine/python/guards/layout_class.h"

#include <array>
#include <cstdlib>

#include "engine/python/api/array_facts.h"

namespace jitscope::python {
namespace {

constexpr int most_classed_axes = 8;
constexpr int bits_per_spacing = 2;
constexpr int bits_per_axis = 3 + bits_per_spacing;

}  // namespace

LayoutClass::LayoutClass(PyArrayObject* array) : rank_(PyArray_NDIM(array)) {
  if (rank_ > most_classed_axes || !is_plain_array(array) || !dtype_from_number(PyArray_TYPE(array))) return;
  const npy_intp* extents = PyArray_DIMS(array);
  const npy_intp* strides = PyArray_STRIDES(array);
  const auto step_of = [&](int axis) { return extents[axis] == 1 ? 0 : std::abs(strides[axis]); };
  std::array<int, most_classed_axes> order;
  for (int axis = 0; axis < rank_; ++axis) {
    if (extents[axis] == 0) return;
    int depth = axis;
    for (; depth > 0 && step_of(order[depth - 1]) > step_of(axis); --depth) order[depth] = order[depth - 1];
    order[depth] = axis;
  }
  uint64_t code = PyArray_TYPE(array) + 1;
  npy_intp spanned = PyArray_ITEMSIZE(array);
  npy_intp touched = spanned;
  for (int depth = 0; depth < rank_; ++depth) {
    const int axis = order[depth];
    Spacing spacing = extents[axis] == 1 ? Spacing::single : Spacing::broadcast;
    if (const npy_intp step = step_of(axis); step != 0) {
      if (step < touched) return;
      spacing = strides[axis] == spanned ? Spacing::dense : Spacing::gapped;
      spanned = strides[axis] * extents[axis];
      touched += step * (extents[axis] - 1);
    }
    code = code << bits_per_axis | axis << bits_per_spacing | static_cast<uint64_t>(spacing);
  }
  // With the rank, so that codes of different lengths cannot meet.
  code_ = code * (most_classed_axes + 1) + rank_;
}

std::vector<LayoutClass::Axis> LayoutClass::innermost_first() const {
  std::vector<Axis> axes(rank_);
  uint64_t rest = code_ / (most_classed_axes + 1);
  for (int depth = rank_; depth-- > 0; rest >>= bits_per_axis) {
    const uint64_t own = rest % (1U << bits_per_axis);
    axes[depth] = {static_cast<int>(own >> bits_per_spacing),
                   static_cast<Spacing>(own % (1U << bits_per_spacing))};
  }
  return axes;
}

}  // namespace jitscope::python
