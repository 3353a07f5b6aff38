#include "engine/python/capture/numpy/repetition.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/ops/padding.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

int64_t checked_count(int64_t count) {
  if (count < 0) throw Unsupported(Why::negative_count);
  return count;
}

Var repeat(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_array(tracer, parameters.required("a"));
  const int64_t count =
      checked_count(tracer.integer_of(parameters.required("repeats"), "a count of repeats"));
  std::optional<size_t> axis;
  if (Var given = parameters.optional("axis")) {
    axis = normalised_axis(tracer.integer_of(given, "an axis"), tracer.builder.rank(array));
  }
  return tracer.array(ops::repeat(tracer.builder, array, count, axis));
}

Var tile(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Sizes counts;
  for (const int64_t count : to_integers(tracer, parameters.required("reps"), "a count of tiles")) {
    counts.emplace_back(checked_count(count));
  }
  const ValueId given = to_array(tracer, parameters.required("A"));
  const ValueId array = ops::with_least_rank(builder, given, counts.size());
  if (product(counts) == 1) {
    const ValueId copy = ops::copy_in_order(builder, array, ops::order_named(builder, 'K', array));
    const auto* source = tracer.as<var::Array>(parameters.required("A"));
    const bool owns = array == given && source != nullptr && !source->is_scalar;
    return tracer.array(owns ? copy : without_ownership(builder, copy));
  }
  counts.insert(counts.begin(), builder.rank(array) - counts.size(), 1);
  return tracer.array(without_ownership(builder, ops::tile(builder, array, counts)));
}

/// `count` variables, from a sequence of as many, a sequence of one, or a lone item.
Vars stretched(Tracer& tracer, Var variable, size_t count) {
  const auto* sequence = tracer.as<var::Sequence>(variable);
  Vars items = sequence == nullptr ? Vars{variable} : sequence->items;
  if (items.size() == 1) items.resize(count, items[0]);
  if (items.size() != count) throw Unsupported(Why::pad_margins);
  return items;
}

/// For each axis, what goes before and after it.
std::vector<Vars> pairs_of(Tracer& tracer, Var variable, size_t rank) {
  // Refuses a ragged sequence, as NumPy does.
  const size_t depth =
      tracer.as<var::Sequence>(variable) == nullptr ? 0 : tracer.builder.rank(to_array(tracer, variable));
  std::vector<Vars> pairs;
  for (Var pair : depth < 2 ? Vars(rank, variable) : stretched(tracer, variable, rank)) {
    pairs.push_back(stretched(tracer, pair, 2));
  }
  return pairs;
}

Var pad(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_viewable_array(tracer, parameters.required("array"));
  const size_t rank = builder.rank(array);
  if (rank == 0) throw Unsupported(Why::pad_of_scalar);
  const std::string mode = parameters.text("mode", "constant");
  Var constants = mode == "constant" ? parameters.given("constant_values") : nullptr;
  Var pad_width = parameters.required("pad_width");
  if (!is_signed(builder.dtype(to_array(tracer, pad_width)))) {
    throw Unsupported(Why::pad_widths);
  }
  const std::vector<Vars> widths = pairs_of(tracer, pad_width, rank);
  const std::vector<Vars> values =
      pairs_of(tracer, constants != nullptr ? constants : tracer.constant(py::int_(0)), rank);

  builder.begin_step("cast");
  std::vector<ops::Margins> margins(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    for (const size_t side : {0, 1}) {
      margins[axis].widths[side] = checked_count(tracer.integer_of(widths[axis][side], "a width"));
      const ValueId value = margins[axis].values[side] =
          to_array(tracer, values[axis][side], builder.dtype(array));
      if (builder.rank(value) != 0) throw Unsupported(Why::pad_values);
    }
  }
  return tracer.array(ops::pad(builder, array, margins, mode));
}

Var meshgrid(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const Vars& inputs = tracer.as<var::Sequence>(parameters.required("xi"))->items;
  const std::string indexing = parameters.text("indexing", "xy");
  if (indexing != "xy" && indexing != "ij") throw Unsupported(Why::grid_indexing);
  const bool is_sparse = parameters.flag("sparse", false);
  Axes axes = c_order(inputs.size());
  if (indexing == "xy" && axes.size() > 1) std::swap(axes[0], axes[1]);

  Values lines;
  Sizes whole;
  for (size_t position = 0; position < inputs.size(); ++position) {
    const ValueId items = to_array(tracer, inputs[position]);
    Layout line = builder.layout(items);
    const ValueId flat = line.rank() == 1 ? items : ops::ravel(builder, items);
    line = builder.layout(flat);
    while (line.rank() < inputs.size()) {
      line = with_new_axis(line, line.rank() <= axes[position] ? 0 : line.rank());
    }
    whole = broadcast_shapes(whole, line.shape);
    lines.push_back(builder.view(flat, line));
  }
  Vars grids;
  for (const ValueId line : lines) {
    grids.push_back(tracer.array(
        ops::filled(builder, line, is_sparse ? builder.shape(line) : whole, c_order(whole.size()))));
  }
  return tracer.tuple(std::move(grids));
}

constexpr auto repetition_table = std::to_array<NumpyFunction>({
    {"repeat", F::both, "a / repeats axis", repeat, {Role::exact}},
    {"tile", F::function, "A reps", tile, {Role::exact}},
    {"pad", F::function, "array pad_width mode * constant_values", pad, {Role::exact}},
    {"meshgrid", F::function, "*xi sparse indexing", meshgrid, {Role::exact, ops::Traits::every_argument}},
});

}  // namespace

std::span<const NumpyFunction> numpy_repetition() { return repetition_table; }

}  // namespace jitscope::python
