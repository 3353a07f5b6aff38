#include "engine/python/capture/numpy_indexing.h"

#include <algorithm>

#include "engine/python/capture/numpy_values.h"

namespace jitscope::python {
namespace {

struct Selection {
  ValueId view;
  /// NumPy gives a scalar, and not a view.
  bool is_item;
};

bool is_ellipsis(Tracer& tracer, Var part) {
  const auto* constant = tracer.as<var::Constant>(part);
  return constant != nullptr && constant->value.is(py::ellipsis());
}

int64_t position_of(Tracer& tracer, Var part, int64_t extent) {
  const auto* array = tracer.as<var::Array>(part);
  if ((array != nullptr && !array->is_scalar) || tracer.as<var::Sequence>(part) != nullptr) {
    throw Unsupported("indexing with an array or a list is not compiled");
  }
  const int64_t position = tracer.integer_of(part, "an index");
  if (position < -extent || position >= extent) {
    throw Unsupported("the index " + std::to_string(position) + " is out of range");
  }
  return position < 0 ? position + extent : position;
}

Selection select(Tracer& tracer, Var array, Var index) {
  const ValueId base = to_viewable_array(tracer, array);
  const auto* tuple = tracer.as<var::Sequence>(index);
  const Vars parts = tuple != nullptr && !tuple->is_list ? tuple->items : Vars{index};
  const auto ellipses = std::ranges::count_if(parts, [&](Var part) { return is_ellipsis(tracer, part); });
  const auto new_axes = std::ranges::count_if(parts, [&](Var part) { return tracer.is_none(part); });
  Layout layout = tracer.builder.layout(base);
  const auto untouched = std::ssize(layout.shape) - (std::ssize(parts) - ellipses - new_axes);
  if (untouched < 0 || ellipses > 1) throw Unsupported("there are too many indices");

  size_t axis = 0;
  for (Var part : parts) {
    if (is_ellipsis(tracer, part)) {
      axis += untouched;
    } else if (tracer.is_none(part)) {
      layout = with_new_axis(layout, axis++);
    } else if (tracer.as<var::Slice>(part) != nullptr) {
      const SliceRange range = range_of_slice(tracer, part, layout.shape[axis].value());
      layout = sliced(layout, axis++, range.start, range.count, range.step);
    } else {
      layout =
          without_axis(sliced(layout, axis, position_of(tracer, part, layout.shape[axis].value()), 1), axis);
    }
  }
  if (layout.rank() > NPY_MAXDIMS) throw Unsupported("an array has more axes than NumPy allows");
  return {tracer.builder.view(base, layout), layout.rank() == 0 && ellipses == 0};
}

}  // namespace

SliceRange range_of_slice(Tracer& tracer, Var slice, int64_t length) {
  Py_ssize_t start = 0;
  Py_ssize_t stop = 0;
  Py_ssize_t step = 0;
  if (PySlice_Unpack(tracer.value_of(slice, "a slice bound").ptr(), &start, &stop, &step) < 0) {
    throw py::error_already_set();
  }
  const Py_ssize_t count = PySlice_AdjustIndices(length, &start, &stop, step);
  return {start, count, step};
}

Var load_array_item(Tracer& tracer, Var array, Var index) {
  tracer.begin_op("index");
  const Selection selection = select(tracer, array, index);
  return selection.is_item ? tracer.array_or_scalar(tracer.builder.copy(selection.view))
                           : tracer.array(selection.view);
}

void store_array_item(Tracer& tracer, Var array, Var index, Var value) {
  tracer.begin_op("cast");
  const Selection selection = select(tracer, array, index);
  const auto* source = tracer.as<var::Array>(value);
  const Builder& builder = tracer.builder;
  if (source != nullptr && !selection.is_item && builder[source->id].root == builder[selection.view].root) {
    // NumPy copies one overlapping row onto another without a buffer, which is right only at equal strides.
    const bool are_rows = builder.rank(selection.view) == 1 && builder.rank(source->id) == 1;
    if (are_rows &&
        builder.layout(source->id).strides[0].value() * builder.layout(selection.view).strides[0].value() >
            0 &&
        builder.layout(source->id).strides != builder.layout(selection.view).strides) {
      throw Unsupported("a slice is assigned from the same array at another step");
    }
  }
  assign(tracer, selection.view, value);
}

}  // namespace jitscope::python
