#include "engine/python/capture/numpy/selection.h"

#include <array>

#include "engine/ops/arrangement.h"
#include "engine/ops/reductions.h"
#include "engine/ops/selection.h"
#include "engine/python/capture/numpy/advanced_indexing.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

/// The array and an axis of it; with none given, the array flattened.
std::pair<ValueId, size_t> along_axis(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  Var axis = parameters.optional("axis");
  if (axis == nullptr) return {ops::ravel(tracer.builder, array), 0};
  return {array, normalised_axis(tracer.integer_of(axis, "an axis"), tracer.builder.rank(array))};
}

template <Reduction reduction>
Var running(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const auto [array, axis] = along_axis(tracer, parameters);
  const DType dtype = ops::result_dtype(builder, reduction, {.array = array, .dtype = parameters.dtype()});
  builder.begin_step("accumulate");
  return tracer.array(ops::running(builder, reduction, builder.cast(array, dtype), axis));
}

Var nonzero(Tracer& tracer, Parameters& parameters) {
  return nonzero_of(tracer, to_array(tracer, parameters.required("a")));
}

Var flat_nonzero(Tracer& tracer, Parameters& parameters) {
  const ValueId flat = ops::ravel(tracer.builder, to_array(tracer, parameters.required("a")));
  return tracer.as<var::Sequence>(nonzero_of(tracer, flat))->items[0];
}

Var positions_of_items(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const Vars columns = tracer.as<var::Sequence>(nonzero(tracer, parameters))->items;
  const ValueId all = builder[to_array(tracer, columns[0])].root;
  // NumPy transposes an array of the columns.
  const Layout transposed = permuted(builder.layout(all), {1, 0});
  const ValueId rows = ops::copy_in_order(builder, builder.view(all, transposed), c_order(2));
  return tracer.array(builder.view(rows, permuted(builder.layout(rows), {1, 0})));
}

Var take(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const auto [array, axis] = along_axis(tracer, parameters);
  const ValueId index = to_array(tracer, parameters.required("indices"));
  if (!is_signed(builder.dtype(index)) || builder.rank(index) == 0) {
    throw Unsupported(Why::take_indices);
  }
  const ValueId items =
      load_selected(tracer, {.view = array, .indices = {{axis, index}}, .first_result_axis = axis});
  return tracer.array(ops::copy_in_order(builder, items, c_order(builder.rank(items))));
}

constexpr auto selection_table = std::to_array<NumpyFunction>({
    {"cumsum", F::both, "a / axis dtype out", running<Reduction::sum>, {Role::accumulates}},
    {"cumprod", F::both, "a / axis dtype out", running<Reduction::product>, {Role::accumulates}},
    {"nonzero", F::both, "a /", nonzero, {Role::exact}},
    {"argwhere", F::function, "a /", positions_of_items, {Role::exact}},
    {"flatnonzero", F::function, "a /", flat_nonzero, {Role::exact}},
    {"take", F::both, "a / indices axis", take, {Role::exact}},
});

}  // namespace

std::span<const NumpyFunction> numpy_selection() { return selection_table; }

Var nonzero_of(Tracer& tracer, ValueId array) {
  Builder& builder = tracer.builder;
  const size_t rank = builder.rank(array);
  if (rank == 0) throw Unsupported(Why::nonzero_of_scalar);
  const ValueId mask = builder.cast(array, DType::boolean);
  Values positions;
  for (size_t axis = 0; axis < rank; ++axis) {
    Sizes steps(rank);
    steps[axis] = 1;
    positions.push_back(where_true(tracer, mask, steps));
  }
  // NumPy gives the columns of one array, which a lone column may lie in already.
  if (rank == 1 && builder.rank(builder[positions[0]].root) == 2) {
    return tracer.tuple({tracer.array(positions[0])});
  }
  const ValueId all = builder.allocate(
      DType::int64, {builder.shape(positions[0])[0], static_cast<int64_t>(rank)}, c_order(2));
  Vars columns;
  for (size_t axis = 0; axis < rank; ++axis) {
    const ValueId column =
        builder.view(all, without_axis(sliced(builder.layout(all), 1, static_cast<int64_t>(axis), 1), 1));
    builder.store(column, positions[axis]);
    columns.push_back(tracer.array(column));
  }
  return tracer.tuple(std::move(columns));
}

}  // namespace jitscope::python
