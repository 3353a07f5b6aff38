#include "engine/python/capture/numpy/triangles.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/ops/reductions.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

/// Bounded, so that sums with it neither overflow here nor change dtype in NumPy.
int64_t shift_named(Parameters& parameters, const char* name) {
  constexpr int64_t largest_shift = 1 << 30;
  const int64_t shift = parameters.integer(name, 0);
  if (shift < -largest_shift || shift > largest_shift) {
    throw Unsupported(Why::diagonal_too_far);
  }
  return shift;
}

template <bool keeps_lower>
Var triangle(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_array(tracer, parameters.required("m"));
  const Sizes& shape = builder.shape(array);
  if (shape.empty()) throw Unsupported(Why::triangle_of_scalar);
  const int64_t shift = shift_named(parameters, "k") - (keeps_lower ? 0 : 1);
  const ValueId is_lower =
      ops::lower_triangle(builder, {shape[std::max<size_t>(shape.size(), 2) - 2], shape.back()}, shift);
  const ValueId zero = builder.number(builder.dtype(array), 0);
  return tracer.array(ops::where(builder, is_lower, keeps_lower ? array : zero, keeps_lower ? zero : array));
}

Layout chosen_diagonal(Tracer& tracer, Parameters& parameters, ValueId array) {
  const Layout& layout = tracer.builder.layout(array);
  const size_t rows = normalised_axis(parameters.integer("axis1", 0), layout.rank());
  const size_t columns = normalised_axis(parameters.integer("axis2", 1), layout.rank());
  if (rows == columns) throw Unsupported(Why::axis_twice);
  return ops::diagonal_of(layout, rows, columns, shift_named(parameters, "offset"));
}

Var diagonal(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  return tracer.array(read_only_view(tracer, array, chosen_diagonal(tracer, parameters, array)));
}

Var trace(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  const ValueId items = builder.view(array, chosen_diagonal(tracer, parameters, array));
  return tracer.array_or_scalar(
      ops::reduce(builder, Reduction::sum,
                  {.array = items, .axes = {builder.rank(items) - 1}, .dtype = parameters.dtype()}));
}

Var diag(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_viewable_array(tracer, parameters.required("v"));
  const int64_t shift = shift_named(parameters, "k");
  if (builder.rank(array) == 2) {
    return tracer.array(read_only_view(tracer, array, ops::diagonal_of(builder.layout(array), 0, 1, shift)));
  }
  if (builder.rank(array) != 1) throw Unsupported(Why::diag_rank);
  const Size side = builder.shape(array)[0] + std::abs(shift);
  const ValueId matrix =
      ops::filled(builder, builder.number(builder.dtype(array), 0), {side, side}, c_order(2));
  builder.store(builder.view(matrix, ops::diagonal_of(builder.layout(matrix), 0, 1, shift)), array);
  return tracer.array(matrix);
}

constexpr auto triangles_table = std::to_array<NumpyFunction>({
    {"tril", F::function, "m k", triangle<true>, {Role::exact}},
    {"triu", F::function, "m k", triangle<false>, {Role::exact}},
    {"diag", F::function, "v k", diag, {Role::exact}},
    {"diagonal", F::both, "a / offset axis1 axis2", diagonal, {Role::structural}},
    {"trace", F::both, "a / offset axis1 axis2 dtype", trace, {Role::accumulates}},
});

}  // namespace

std::span<const NumpyFunction> numpy_triangles() { return triangles_table; }

}  // namespace jitscope::python
