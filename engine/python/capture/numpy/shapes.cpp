#include "engine/python/capture/numpy/shapes.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

ValueId subject(Tracer& tracer, Parameters& parameters) {
  return to_viewable_array(tracer, parameters.required("a"));
}

size_t axis_named(Tracer& tracer, Var axis, size_t rank) {
  return normalised_axis(tracer.integer_of(axis, "an axis"), rank);
}

Var permuted_view(Tracer& tracer, ValueId array, const Axes& axes) {
  return tracer.array(ops::transposed(tracer.builder, array, axes));
}

Var reshape(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  const Sizes shape = to_sizes(tracer, parameters.required("shape"), "a shape");
  Builder& builder = tracer.builder;
  if (parameters.order("CF") == 'C') return tracer.array(ops::reshape(builder, array, shape));
  const ValueId mirrored = ops::transposed(builder, array, fortran_order(builder.rank(array)));
  return permuted_view(tracer, ops::reshape(builder, mirrored, {shape.rbegin(), shape.rend()}),
                       fortran_order(shape.size()));
}

template <auto flattened>
Var flat(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = subject(tracer, parameters);
  const char letter = parameters.order("CFAK");
  const Axes order = ops::order_named(builder, letter, array);
  if (letter == 'K' && !ops::is_dense_in(builder, array, order)) {
    throw Unsupported(Why::flatten_with_gaps);
  }
  return tracer.array(flattened(builder, ops::transposed(builder, array, order)));
}

Var transpose(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  const size_t rank = tracer.builder.rank(array);
  Var given = parameters.optional("axes");
  const Axes axes = given == nullptr ? fortran_order(rank) : to_axes(tracer, given, rank);
  if (axes.size() != rank) throw Unsupported(Why::partial_transpose);
  return permuted_view(tracer, array, axes);
}

Var swapaxes(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  Axes axes = c_order(tracer.builder.rank(array));
  std::swap(axes[axis_named(tracer, parameters.required("axis1"), axes.size())],
            axes[axis_named(tracer, parameters.required("axis2"), axes.size())]);
  return permuted_view(tracer, array, axes);
}

Var moveaxis(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  Axes axes = c_order(tracer.builder.rank(array));
  const size_t source = axis_named(tracer, parameters.required("source"), axes.size());
  const size_t destination = axis_named(tracer, parameters.required("destination"), axes.size());
  std::erase(axes, source);
  axes.insert(axes.begin() + static_cast<ptrdiff_t>(destination), source);
  return permuted_view(tracer, array, axes);
}

Var squeeze(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  const Sizes& shape = tracer.builder.shape(array);
  Axes kept = c_order(shape.size());
  if (Var axis = parameters.optional("axis")) {
    const size_t dropped = axis_named(tracer, axis, shape.size());
    tracer.builder.check(tracer.builder.compare(Primitive::equal, shape[dropped], 1), Why::squeeze_of_many);
    std::erase(kept, dropped);
  } else {
    std::erase_if(kept, [&](size_t each) { return shape[each] == 1; });
    for (const size_t each : kept) ops::require_not_one(tracer.builder, shape[each]);
  }
  const bool is_unchanged =
      kept.size() == shape.size() && tracer.as<var::Array>(parameters.required("a")) != nullptr;
  return is_unchanged ? parameters.required("a") : permuted_view(tracer, array, kept);
}

Var expand_dims(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  const Layout& layout = tracer.builder.layout(array);
  const size_t axis = axis_named(tracer, parameters.required("axis"), layout.rank() + 1);
  return tracer.array(ops::reshape(tracer.builder, array, with_new_axis(layout, axis).shape));
}

Var flip(Tracer& tracer, Parameters& parameters) {
  const ValueId array = subject(tracer, parameters);
  Layout layout = tracer.builder.layout(array);
  if (layout.rank() == 0) throw Unsupported(Why::flip_of_scalar);
  Var given = parameters.optional("axis");
  for (const size_t axis :
       given == nullptr ? c_order(layout.rank()) : to_axes(tracer, given, layout.rank())) {
    layout = sliced(layout, axis, layout.shape[axis] - 1, layout.shape[axis], -1);
  }
  return tracer.array(tracer.builder.view(array, layout));
}

Var roll(Tracer& tracer, Parameters& parameters) {
  // Each doubles the copies.
  constexpr size_t most_axes = 3;
  Builder& builder = tracer.builder;
  const auto one_or_more = [&](Var given) {
    const auto* sequence = tracer.as<var::Sequence>(given);
    return sequence == nullptr ? Vars{given} : sequence->items;
  };
  const ValueId given = subject(tracer, parameters);
  const Vars shifts = one_or_more(parameters.required("shift"));
  Var axis = parameters.optional("axis");
  const Vars axes = axis == nullptr ? Vars{tracer.constant(py::int_(0))} : one_or_more(axis);
  const size_t pairs = std::max(shifts.size(), axes.size());
  const auto spreads = [&](const Vars& some) { return some.size() == 1 || some.size() == pairs; };
  if (pairs == 0 || pairs > most_axes || !spreads(shifts) || !spreads(axes)) {
    throw Unsupported(Why::roll_pairs);
  }
  const ValueId array = axis == nullptr ? ops::ravel(builder, given) : given;
  Sizes by_axis(builder.rank(array));
  for (size_t pair = 0; pair < pairs; ++pair) {
    Size& sum = by_axis[axis_named(tracer, axes[pair % axes.size()], builder.rank(array))];
    const Size shift = size_of(tracer, shifts[pair % shifts.size()], "a shift");
    // Python's sum would not overflow.
    if (sum != 0 && !builder.bounds(sum + shift).is_within({-0x1p62L, 0x1p62L})) {
      throw Unsupported(Why::roll_pairs);
    }
    sum = sum + shift;
  }
  const ValueId rolled = ops::roll(builder, array, by_axis);
  return tracer.array(axis == nullptr ? ops::reshape(builder, rolled, builder.shape(given)) : rolled);
}

Values parts_to_join(Tracer& tracer, Parameters& parameters) {
  const auto* sequence = tracer.as<var::Sequence>(parameters.required("arrays"));
  if (sequence == nullptr || sequence->items.empty()) {
    throw Unsupported(Why::join_of_other);
  }
  Values parts;
  for (Var item : sequence->items) parts.push_back(to_array(tracer, item));
  return parts;
}

Var joined(Tracer& tracer, const Values& parts, size_t axis) {
  // All at once, because promotion is not associative.
  Vars arrays;
  for (const ValueId part : parts) arrays.push_back(tracer.array(part));
  return tracer.array(ops::concatenate(tracer.builder, parts, axis, common_dtype(tracer, arrays)));
}

/// `hstack` for a rank of 1, and `vstack` for 2.
template <size_t least_rank>
Var join_padded(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Values parts = parts_to_join(tracer, parameters);
  for (ValueId& part : parts) part = ops::with_least_rank(builder, part, least_rank);
  return joined(tracer, parts, least_rank == 1 && builder.rank(parts[0]) > 1 ? 1 : 0);
}

template <bool adds_axis>
Var join(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Values parts = parts_to_join(tracer, parameters);
  Var given = parameters.given("axis");
  const size_t axis = axis_named(tracer, given != nullptr ? given : tracer.constant(py::int_(0)),
                                 builder.rank(parts[0]) + (adds_axis ? 1 : 0));
  const Sizes first_shape = builder.shape(parts[0]);
  for (ValueId& part : parts) {
    if (adds_axis && builder.shape(part) != first_shape) {
      throw Unsupported(Why::stack_shapes);
    }
    if (adds_axis) part = builder.view(part, with_new_axis(builder.layout(part), axis));
  }
  return joined(tracer, parts, axis);
}

Var append(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const Vars given{parameters.required("arr"), parameters.required("values")};
  Values parts{to_array(tracer, given[0]), to_array(tracer, given[1])};
  if (Var axis = parameters.optional("axis")) {
    return joined(tracer, parts, axis_named(tracer, axis, builder.rank(parts[0])));
  }
  if (append_warns_of_widening() &&
      common_dtype(tracer, given) != promoted(builder.dtype(parts[0]), builder.dtype(parts[1]))) {
    throw Unsupported(Why::append_warns);
  }
  for (ValueId& part : parts) part = ops::items_in_line(builder, part);
  return joined(tracer, parts, 0);
}

Var column_stack(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Values parts = parts_to_join(tracer, parameters);
  for (ValueId& part : parts) {
    if (builder.rank(part) < 2) {
      part = ops::transposed(builder, ops::with_least_rank(builder, part, 2), {1, 0});
    }
  }
  return joined(tracer, parts, 1);
}

Var dstack(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Values parts = parts_to_join(tracer, parameters);
  for (ValueId& part : parts) {
    // Unlike `atleast_2d`, `atleast_3d` adds its axis last.
    part = ops::with_least_rank(builder, part, 2);
    if (builder.rank(part) == 2) part = builder.view(part, with_new_axis(builder.layout(part), 2));
  }
  return joined(tracer, parts, 2);
}

template <size_t least_rank>
Var at_least(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Var given = parameters.required("a");
  const auto* known = tracer.as<var::Array>(given);
  ValueId array = to_array(tracer, given);
  if (known != nullptr && builder.rank(array) >= least_rank) return given;
  if (known == nullptr ? builder.rank(array) == 0 : known->is_scalar) array = builder.copy(array);
  return tracer.array(ops::with_least_rank(builder, array, least_rank));
}

/// Where each section starts, and then where the last ends.
std::vector<int64_t> section_bounds(Tracer& tracer, Var sections, int64_t extent, bool must_be_equal) {
  std::vector<int64_t> bounds{0};
  if (const auto* sequence = tracer.as<var::Sequence>(sections)) {
    for (Var item : sequence->items) {
      const int64_t index = tracer.integer_of(item, "a place to split");
      bounds.push_back(std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent));
    }
    bounds.push_back(extent);
    return bounds;
  }
  const int64_t count = tracer.integer_of(sections, "a count of sections");
  if (count <= 0 || count > Tracer::most_container_items || (must_be_equal && extent % count != 0)) {
    throw Unsupported(Why::split_count, count);
  }
  for (int64_t section = 0; section < count; ++section) {
    bounds.push_back(bounds.back() + extent / count + (section < extent % count ? 1 : 0));
  }
  return bounds;
}

template <bool must_be_equal>
Var split(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  if (tracer.as<var::Array>(parameters.required("a")) == nullptr) {
    throw Unsupported(Why::split_of_other);
  }
  const ValueId array = subject(tracer, parameters);
  const size_t axis = normalised_axis(parameters.integer("axis", 0), builder.rank(array));
  const std::vector<int64_t> bounds = section_bounds(tracer, parameters.required("indices_or_sections"),
                                                     builder.shape(array)[axis].value(), must_be_equal);
  Vars sections;
  for (size_t next = 1; next < bounds.size(); ++next) {
    const int64_t count = std::max<int64_t>(bounds[next] - bounds[next - 1], 0);
    sections.push_back(tracer.array(ops::part_of(builder, array, axis, bounds[next - 1], count)));
  }
  return tracer.list(std::move(sections));
}

constexpr auto shapes_table = std::to_array<NumpyFunction>({
    {"reshape", F::function, "a shape / order", reshape, {Role::structural}},
    {"reshape", F::method, "a / ...shape order", reshape, {Role::structural}},
    {"ravel", F::both, "a / order", flat<ops::ravel>, {Role::structural}},
    {"flatten", F::method, "a / order", flat<ops::flatten>, {Role::exact}},
    {"transpose", F::function, "a / axes", transpose, {Role::structural}},
    {"transpose", F::method, "a / ...axes", transpose, {Role::structural}},
    {"swapaxes", F::both, "a axis1 axis2 /", swapaxes, {Role::structural}},
    {"moveaxis", F::function, "a / source destination", moveaxis, {Role::structural}},
    {"squeeze", F::both, "a / axis", squeeze, {Role::structural}},
    {"expand_dims", F::function, "a / axis", expand_dims, {Role::structural}},
    {"flip", F::function, "a / axis", flip, {Role::structural}},
    {"roll", F::function, "a / shift axis", roll, {Role::exact}},
    {"concatenate", F::function, "arrays / axis", join<false>, {.role = Role::rounds, .joins = true}},
    {"hstack", F::function, "arrays /", join_padded<1>, {.role = Role::rounds, .joins = true}},
    {"vstack", F::function, "arrays /", join_padded<2>, {.role = Role::rounds, .joins = true}},
    {"dstack", F::function, "arrays /", dstack, {.role = Role::rounds, .joins = true}},
    {"stack", F::function, "arrays / axis", join<true>, {.role = Role::rounds, .joins = true}},
    {"append", F::function, "arr values / axis", append, {Role::rounds, 2}},
    {"column_stack", F::function, "arrays /", column_stack, {.role = Role::rounds, .joins = true}},
    {"atleast_1d", F::function, "a /", at_least<1>, {Role::structural}},
    {"atleast_2d", F::function, "a /", at_least<2>, {Role::structural}},
    {"split", F::function, "a / indices_or_sections axis", split<true>, {Role::structural}},
    {"array_split", F::function, "a / indices_or_sections axis", split<false>, {Role::structural}},
});

}  // namespace

std::span<const NumpyFunction> numpy_shapes() { return shapes_table; }

}  // namespace jitscope::python
