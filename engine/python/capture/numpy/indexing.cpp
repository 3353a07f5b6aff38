#include "engine/python/capture/numpy/indexing.h"

#include <algorithm>
#include <cmath>

#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/eager_guess.h"
#include "engine/python/capture/numpy/advanced_indexing.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_arithmetic.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/python/routines/shifted_copy.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using P = Primitive;

bool is_ellipsis(Tracer& tracer, Var part) {
  const auto* constant = tracer.as<var::Constant>(part);
  return constant != nullptr && constant->value.is(py::ellipsis());
}

bool is_array_like(Tracer& tracer, Var part) {
  const auto* array = tracer.as<var::Array>(part);
  return (array != nullptr && !array->is_scalar) || tracer.as<var::Sequence>(part) != nullptr ||
         (is_open_sequence(tracer, part) && PyList_CheckExact(tracer.object_of(part).ptr()));
}

/// `if_negative` or `otherwise`, of which only what can be needed is computed.
template <class Negative, class Other>
Size by_sign(Builder& builder, const Size& value, const Negative& if_negative, const Other& otherwise) {
  const ValueId is_negative = builder.compare(P::less, value, 0);
  if (const std::optional<Scalar> known = builder.constant_of(is_negative)) {
    return known->as_integer() != 0 ? if_negative() : otherwise();
  }
  const Size first = if_negative();
  return builder.choose(is_negative, first, otherwise());
}

/// Between `lowest` and `lowest + extent`.
Size clamped_bound(Tracer& tracer, Var bound, const Size& extent, int64_t lowest) {
  Builder& builder = tracer.builder;
  constexpr Py_ssize_t far_out = Py_ssize_t{1} << 62;
  const auto* constant = tracer.as<var::Constant>(bound);
  const Size given = constant != nullptr && PyLong_Check(constant->value.ptr())
                         ? std::clamp(PyNumber_AsSsize_t(constant->value.ptr(), nullptr), -far_out, far_out)
                         : size_of(tracer, bound, "a slice bound");
  return by_sign(
      builder, given, [&] { return builder.larger(given + extent, lowest); },
      [&] { return builder.smaller(given, extent + lowest); });
}

Layout sliced_by(Tracer& tracer, const Layout& layout, size_t axis, const var::Slice& slice) {
  Builder& builder = tracer.builder;
  const Size& extent = layout.shape[axis];
  const Size stride =
      tracer.is_none(slice.parts[2]) ? 1 : step_of(tracer, slice.parts[2], "the step of a slice");
  if (stride == 0 || stride == INT64_MIN) throw Unsupported(Why::slice_step);
  const int64_t step = builder.bounds(stride).low > 0 ? 1 : -1;
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto bound = [&](Var given, bool is_at_the_top) {
    if (!tracer.is_none(given)) return clamped_bound(tracer, given, extent, lowest);
    return is_at_the_top ? extent + lowest : lowest;
  };
  const Size start = bound(slice.parts[0], step < 0);
  const Size stop = bound(slice.parts[1], step > 0);
  const Size span = builder.larger(step > 0 ? stop - start : start - stop, 0);
  const Size count = stride == step ? span : floor_quotient(builder, span - 1, stride * step) + 1;
  return sliced(layout, axis, start, count, stride);
}

/// Applies the basic parts of an index, and lists the others.
Selection select(Tracer& tracer, Var array, Var index) {
  Builder& builder = tracer.builder;
  const ValueId base = to_viewable_array(tracer, array);
  const auto* tuple = tracer.as<var::Sequence>(index);
  const Vars parts = tuple != nullptr && !tuple->is_list ? tuple->items : Vars{index};
  const auto ellipses = std::ranges::count_if(parts, [&](Var part) { return is_ellipsis(tracer, part); });
  std::vector<std::optional<ValueId>> arrays;
  auto untouched = static_cast<int64_t>(builder.rank(base));
  for (Var part : parts) {
    const auto& own = arrays.emplace_back(is_array_like(tracer, part) ? std::optional(to_array(tracer, part))
                                                                      : std::nullopt);
    if (!is_ellipsis(tracer, part) && !tracer.is_none(part)) {
      untouched -= own ? axes_taken_by(builder, *own) : 1;
    }
  }
  if (untouched < 0 || ellipses > 1) throw Unsupported(Why::too_many_indices);
  Selection selection;
  Layout layout = builder.layout(base);
  size_t axis = 0;
  // Beside an array, an int is an advanced index too, and so has a say in where their axes go.
  int runs_of_advanced = 0;
  bool follows_advanced = false;
  for (size_t position = 0; position < parts.size(); ++position) {
    Var part = parts[position];
    const auto* slice = tracer.as<var::Slice>(part);
    const bool is_advanced = slice == nullptr && !is_ellipsis(tracer, part) && !tracer.is_none(part);
    if (is_advanced && !follows_advanced) selection.first_result_axis = ++runs_of_advanced == 1 ? axis : 0;
    follows_advanced = is_advanced;
    if (const std::optional<ValueId>& own = arrays[position]) {
      selection.indices.emplace_back(axis, *own);
      axis += axes_taken_by(builder, *own);
    } else if (is_advanced) {
      layout =
          without_axis(sliced(layout, axis, checked_position(tracer, part, layout.shape[axis]), 1), axis);
    } else if (slice != nullptr) {
      layout = sliced_by(tracer, layout, axis++, *slice);
    } else if (tracer.is_none(part)) {
      layout = with_new_axis(layout, axis++);
    } else {
      axis += untouched;
    }
  }
  if (layout.rank() > NPY_MAXDIMS) throw Unsupported(Why::too_many_axes);
  selection.is_item = layout.rank() == 0 && ellipses == 0;
  selection.view = builder.view(base, std::move(layout));
  return selection;
}

/// Whether one part of a long, dense row is copied onto another that it may overlap. Kernels would need a
/// second copy.
bool is_shift(Tracer& tracer, ValueId destination, ValueId source) {
  constexpr double fewest_items = 64;
  const Builder& builder = tracer.builder;
  const Layout& to = builder.layout(destination);
  const Layout& from = builder.layout(source);
  const int64_t bytes = item_bytes(builder.dtype(destination));
  if (to.strides != from.strides || (to.strides[0] != bytes && to.strides[0] != -bytes) ||
      builder.dtype(source) != builder.dtype(destination) || !may_have_call_nodes(tracer)) {
    return false;
  }
  const double items = likely_size(tracer, from.shape[0]).value_or(fewest_items);
  const double apart = std::abs(likely_size(tracer, to.offset - from.offset).value_or(1));
  return items >= fewest_items && apart > 0 && apart < items * static_cast<double>(bytes);
}

}  // namespace

Size checked_position(Tracer& tracer, Var index, const Size& extent) {
  Builder& builder = tracer.builder;
  Size given = size_of(tracer, index, "an index");
  Size position = by_sign(builder, given, [&] { return given + extent; }, [&] { return given; });
  const ValueId is_not_before = builder.compare(P::less_equal, 0, position);
  builder.check(builder.scalar(P::bit_and, {is_not_before, builder.compare(P::less, position, extent)}),
                Why::index_out_of_range);
  return position;
}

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
  if (!selection.indices.empty()) return tracer.array(load_selected(tracer, selection));
  return selection.is_item ? tracer.array_or_scalar(tracer.builder.copy(selection.view))
                           : tracer.array(selection.view);
}

void store_array_item(Tracer& tracer, Var array, Var index, Var value) {
  tracer.begin_op("index");
  const Selection selection = select(tracer, array, index);
  tracer.begin_op("cast");
  if (!selection.indices.empty()) {
    store_selected(tracer, selection, value);
    return;
  }
  const auto* source = tracer.as<var::Array>(value);
  Builder& builder = tracer.builder;
  if (source != nullptr && !selection.is_item && builder[source->id].root == builder[selection.view].root) {
    // NumPy copies one overlapping row onto another without a buffer, which is right only at equal strides.
    const bool are_rows = builder.rank(selection.view) == 1 && builder.rank(source->id) == 1;
    if (are_rows && builder.layout(source->id).strides != builder.layout(selection.view).strides &&
        builder.layout(source->id).strides[0].value() * builder.layout(selection.view).strides[0].value() >
            0) {
      throw Unsupported(Why::slice_from_itself);
    }
    if (are_rows && is_shift(tracer, selection.view, source->id)) {
      require_writeable(tracer, selection.view);
      const Size& length = builder.shape(selection.view)[0];
      builder.check(builder.compare(P::equal, builder.shape(source->id)[0], length), Why::sizes_differ);
      builder.call_routine(shifted_copy(), {source->id}, {selection.view});
      return;
    }
  }
  assign(tracer, selection.view, value);
}

}  // namespace jitscope::python
