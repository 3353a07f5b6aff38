#include "engine/python/capture/numpy/advanced_indexing.h"

#include <algorithm>

#include "engine/ops/arrangement.h"
#include "engine/ops/selection.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/routines/true_positions.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// A gather's or scatter's operands.
struct Window {
  Layout layout;
  ValueId offsets = 0;
  Axes order;
};

bool is_mask(const Builder& builder, ValueId index) { return builder.dtype(index) == DType::boolean; }

Layout axes_of(const Layout& layout, size_t first, size_t count) {
  Axes axes = c_order(count);
  for (size_t& axis : axes) axis += first;
  return permuted(layout, axes);
}

void require_shape(Builder& builder, ValueId mask, const Sizes& shape) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    builder.check(builder.compare(Primitive::equal, builder.shape(mask)[axis], shape[axis]), Why::mask_shape);
  }
}

Window window_of(Tracer& tracer, const Selection& selection) {
  Builder& builder = tracer.builder;
  const Layout& whole = builder.layout(selection.view);
  std::optional<ValueId> sum;
  Axes kept = c_order(whole.rank());
  for (const auto& [axis, index] : selection.indices) {
    const Layout own = axes_of(whole, axis, axes_taken_by(builder, index));
    std::erase_if(kept,
                  [&, first = axis](size_t each) { return each >= first && each < first + own.rank(); });
    if (is_mask(builder, index)) require_shape(builder, index, own.shape);
    const ValueId offsets = is_mask(builder, index)
                                ? where_true(tracer, index, own.strides)
                                : ops::checked_offsets(builder, index, own.shape[0], own.strides[0]);
    sum = sum ? builder.map(Primitive::add, {*sum, offsets}) : offsets;
  }
  const Layout& picked = builder.layout(sum.value());
  // NumPy's layout depends on which of its several loops runs, unless these are in C order.
  if (iteration_order({picked}, picked.shape) != c_order(picked.rank())) {
    throw Unsupported(Why::index_array_order);
  }
  const Layout rest = permuted(whole, kept);
  const size_t first = selection.first_result_axis;
  Window window{rest};
  Layout offsets = picked;
  for (size_t axis = 0; axis < rest.rank(); ++axis) {
    offsets = with_new_axis(offsets, axis < first ? 0 : offsets.rank());
  }
  for (size_t axis = 0; axis < picked.rank(); ++axis) {
    window.layout = with_new_axis(window.layout, first + axis);
    window.layout.shape[first + axis] = picked.shape[axis];
    window.order.push_back(first + axis);
  }
  // The indices' axes lie outermost in memory, wherever they stand in the shape.
  for (const size_t axis : order_like(rest, item_bytes(builder.dtype(selection.view)))) {
    window.order.push_back(axis < first ? axis : axis + picked.rank());
  }
  if (window.layout.rank() > NPY_MAXDIMS) throw Unsupported(Why::too_many_axes);
  window.offsets = builder.view(*sum, offsets);
  return window;
}

}  // namespace

ValueId where_true(Tracer& tracer, ValueId mask, const Sizes& steps) {
  // Under this, a kernel does as well, and fuses.
  constexpr double fewest_items = 64;
  Builder& builder = tracer.builder;
  const Sizes& shape = builder.shape(mask);
  const Axes order = c_order(shape.size());
  Sizes even_steps = dense_layout(shape, 1, order).strides;
  for (Size& step : even_steps) step = step * steps.back();
  const double items = likely_size(tracer, product(shape)).value_or(fewest_items);
  if (!may_have_call_nodes(tracer) || steps != even_steps || items < fewest_items) {
    return ops::where_true(builder, mask, steps);
  }
  const Size count = builder.count_true(mask);
  const ValueId found = builder.allocate(DType::int64, {count, 1}, c_order(2));
  const ValueId dense = ops::dense_as(builder, mask, DType::boolean);
  builder.call_routine(true_positions(), {dense, builder.integer(steps.back())}, {found});
  return builder.view(found, dense_layout({count}, item_bytes(DType::int64), {0}));
}

int64_t axes_taken_by(const Builder& builder, ValueId index) {
  if (builder.rank(index) == 0 || (!is_mask(builder, index) && !is_integer(builder.dtype(index)))) {
    throw Unsupported(Why::index_array_type);
  }
  return is_mask(builder, index) ? static_cast<int64_t>(builder.rank(index)) : 1;
}

ValueId load_selected(Tracer& tracer, const Selection& selection) {
  Builder& builder = tracer.builder;
  const Window window = window_of(tracer, selection);
  const ValueId items = builder.gather(selection.view, window.layout, window.offsets, window.order);
  // NumPy gathers with the indices' axes first, and then transposes.
  return selection.first_result_axis > 0 ? without_ownership(builder, items) : items;
}

void store_selected(Tracer& tracer, const Selection& selection, Var value) {
  Builder& builder = tracer.builder;
  require_writeable(tracer, selection.view);
  const ValueId items = to_stored_array(tracer, value, builder.dtype(selection.view));
  const auto& [axis, index] = selection.indices[0];
  const bool is_one_mask = selection.indices.size() == 1 && is_mask(builder, index);
  if (is_one_mask && builder.rank(items) == 0 && builder[index].root != builder[selection.view].root) {
    // No item has to be counted, so this fuses.
    require_shape(builder, index, axes_of(builder.layout(selection.view), axis, builder.rank(index)).shape);
    Layout spread = builder.layout(index);
    while (axis + spread.rank() < builder.rank(selection.view)) spread = with_new_axis(spread, spread.rank());
    builder.store(selection.view,
                  builder.map(Primitive::select, {builder.view(index, spread), items, selection.view}));
    return;
  }
  // What NumPy reads from memory that it is writing depends on its loop and its release.
  const auto overlaps = [&](ValueId other) { return builder[other].root == builder[selection.view].root; };
  if (overlaps(items) ||
      std::ranges::any_of(selection.indices, overlaps, &std::pair<size_t, ValueId>::second)) {
    throw Unsupported(Why::scatter_from_itself);
  }
  const Window window = window_of(tracer, selection);
  if (builder.rank(items) > window.layout.rank()) {
    throw Unsupported(Why::scatter_rank);
  }
  builder.scatter(selection.view, window.layout, window.offsets, items);
}

}  // namespace jitscope::python
