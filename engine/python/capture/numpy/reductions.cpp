#include "engine/python/capture/numpy/reductions.h"

#include <algorithm>
#include <array>
#include <limits>

#include "engine/ops/arrangement.h"
#include "engine/ops/reductions.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/eager_guess.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/routines/extreme_positions.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

ops::Reduced what_to_reduce(Tracer& tracer, Parameters& parameters) {
  ops::Reduced what{.array = to_array(tracer, parameters.required("a"))};
  const size_t rank = tracer.builder.rank(what.array);
  Var axis = parameters.optional("axis");
  const auto* sequence = axis == nullptr ? nullptr : tracer.as<var::Sequence>(axis);
  if (sequence != nullptr && sequence->is_list) throw Unsupported(Why::axes_in_list);
  what.axes = axis == nullptr ? c_order(rank) : to_axes(tracer, axis, rank);
  std::ranges::sort(what.axes);
  what.keepdims = parameters.flag("keepdims", false);
  what.dtype = parameters.dtype();
  return what;
}

void read_mask(Tracer& tracer, Parameters& parameters, ops::Reduced& what) {
  Var mask = parameters.given("where");
  if (mask == nullptr) return;
  what.mask = to_array(tracer, mask);
  if (tracer.builder.dtype(*what.mask) != DType::boolean) throw Unsupported(Why::where_not_bools);
}

/// Another dtype in `out=` would change the one that NumPy computes in.
Var delivered(Tracer& tracer, Parameters& parameters, ValueId result) {
  Builder& builder = tracer.builder;
  Var out = parameters.optional("out");
  if (out == nullptr) return tracer.array_or_scalar(result);
  const auto* array = tracer.as<var::Array>(out);
  if (array == nullptr || array->is_scalar || builder.shape(array->id) != builder.shape(result) ||
      builder.dtype(array->id) != builder.dtype(result) || builder.dtype(result) == DType::float16) {
    throw Unsupported(Why::out_argument);
  }
  const auto order = [&](ValueId id) { return iteration_order({builder.layout(id)}, builder.shape(id)); };
  if (builder.math == Math::exact && is_inexact(builder.dtype(result)) && order(array->id) != order(result)) {
    throw Unsupported(Why::sum_into_out);
  }
  require_writeable(tracer, array->id);
  builder.store(array->id, result);
  return out;
}

Var reduced(Tracer& tracer, Parameters& parameters, Reduction reduction, ops::Reduced what) {
  read_mask(tracer, parameters, what);
  if (Var initial = parameters.given("initial")) {
    tracer.builder.begin_step("cast");
    what.initial = to_array(tracer, initial, ops::result_dtype(tracer.builder, reduction, what));
    if (tracer.builder.rank(*what.initial) != 0) throw Unsupported(Why::initial_not_scalar);
  }
  return delivered(tracer, parameters, ops::reduce(tracer.builder, reduction, what));
}

template <Reduction reduction>
Var reduce(Tracer& tracer, Parameters& parameters) {
  return reduced(tracer, parameters, reduction, what_to_reduce(tracer, parameters));
}

template <Reduction reduction>
Var reduce_truths(Tracer& tracer, Parameters& parameters) {
  ops::Reduced what = what_to_reduce(tracer, parameters);
  what.dtype = DType::boolean;
  return reduced(tracer, parameters, reduction, what);
}

template <Reduction reduction>
Var reduce_without_nans(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  ops::Reduced what = what_to_reduce(tracer, parameters);
  const DType dtype = builder.dtype(what.array);
  if (is_inexact(dtype)) {
    const ValueId is_nan = builder.map(Primitive::not_equal, {what.array, what.array});
    const ValueId items =
        builder.map(Primitive::select, {is_nan, builder.constant(identity_of(reduction, dtype)), what.array});
    what.array = ops::copy_in_order(builder, items, ops::order_named(builder, 'K', what.array));
  }
  return reduced(tracer, parameters, reduction, what);
}

/// NumPy's own search takes one pass where kernels take two, and narrow items in whole vectors. Kernels are
/// better for short rows, and for rows that they can search as they compute them.
bool suits_numpy_search(Tracer& tracer, const ops::Reduced& what) {
  const Builder& builder = tracer.builder;
  // A kernel must look out for NaN twice.
  const double fewest_items = is_float(builder.dtype(what.array)) ? 16 : 64;
  const Sizes& shape = builder.shape(what.array);
  const bool is_whole = what.axes.size() == shape.size();
  if (!is_whole && (what.axes != Axes{shape.size() - 1} || builder.is_made_here(what.array))) return false;
  return may_have_call_nodes(tracer) && !is_complex(builder.dtype(what.array)) &&
         ops::is_dense_in(builder, what.array, c_order(shape.size())) &&
         likely_size(tracer, is_whole ? product(shape) : shape.back()).value_or(fewest_items) >= fewest_items;
}

ValueId search_by_numpy(Builder& builder, Reduction extreme, const ops::Reduced& what) {
  Sizes shape = builder.shape(what.array);
  const auto first_reduced = shape.end() - std::ssize(what.axes);
  builder.check(builder.compare(Primitive::less, 0, product({first_reduced, shape.end()})),
                Why::extremum_of_nothing);
  shape.erase(first_reduced, shape.end());
  if (what.keepdims) shape.resize(builder.rank(what.array), 1);
  const ValueId found = builder.allocate(DType::int64, shape, c_order(shape.size()));
  builder.call_routine(extreme_positions(extreme, builder.dtype(what.array)), {what.array}, {found});
  return shape.empty() ? builder.copy(found) : found;
}

template <Reduction extreme>
Var position(Tracer& tracer, Parameters& parameters) {
  if (Var axis = parameters.optional("axis")) tracer.integer_of(axis, "the axis");
  const ops::Reduced what = what_to_reduce(tracer, parameters);
  const auto search = suits_numpy_search(tracer, what) ? search_by_numpy : ops::position_of;
  return delivered(tracer, parameters, search(tracer.builder, extreme, what));
}

Var mean(Tracer& tracer, Parameters& parameters) {
  return delivered(tracer, parameters, ops::mean(tracer.builder, what_to_reduce(tracer, parameters)));
}

Var average(Tracer& tracer, Parameters& parameters) {
  if (parameters.optional("weights") != nullptr) {
    throw Unsupported(Why::average_weights);
  }
  if (product(tracer.builder.shape(to_array(tracer, parameters.required("a")))).value() == 0) {
    throw Unsupported(Why::average_of_nothing);
  }
  return mean(tracer, parameters);
}

template <auto spread>
Var with_ddof(Tracer& tracer, Parameters& parameters) {
  const int64_t ddof = parameters.integer("ddof", 0);
  return delivered(
      tracer, parameters,
      spread(tracer.builder, what_to_reduce(tracer, parameters), ddof, variance_squaring_site()));
}

Var peak_to_peak(Tracer& tracer, Parameters& parameters) {
  const ops::Reduced what = what_to_reduce(tracer, parameters);
  const auto extreme = [&](Reduction reduction) {
    return tracer.array(ops::reduce(tracer.builder, reduction, what));
  };
  return with_ufunc(tracer, "subtract", {{extreme(Reduction::maximum), extreme(Reduction::minimum)}});
}

Var count_nonzero(Tracer& tracer, Parameters& parameters) {
  ops::Reduced what = what_to_reduce(tracer, parameters);
  if (parameters.optional("axis") != nullptr || what.keepdims) {
    const Axes order = ops::order_named(tracer.builder, 'K', what.array);
    what.array = ops::copy_in_order(tracer.builder, tracer.builder.cast(what.array, DType::boolean), order);
    return tracer.array_or_scalar(ops::reduce(tracer.builder, Reduction::sum, what));
  }
  what.array = tracer.builder.cast(what.array, DType::boolean);
  const ValueId count = ops::reduce(tracer.builder, Reduction::sum, what);
  return count_nonzero_gives_python_int() ? python_number(tracer, count) : tracer.array_or_scalar(count);
}

/// The sum of magnitudes for order 1, and the largest for inf. A matrix takes the largest of such sums.
ValueId norm_of_magnitudes(Tracer& tracer, ops::Reduced what, const Axes& given_axes, bool is_order_one) {
  Builder& builder = tracer.builder;
  what.array = to_array(tracer, with_ufunc(tracer, "absolute", {{tracer.array(what.array)}}));
  if (given_axes.size() == 2) {
    const size_t summed = given_axes[is_order_one ? 0 : 1];
    what.array =
        ops::reduce(builder, Reduction::sum, {.array = what.array, .axes = {summed}, .keepdims = true});
  }
  // NumPy releases differ on the maximum of no items, so `reduce` is left to refuse it.
  const Reduction last = given_axes.size() == 1 && is_order_one ? Reduction::sum : Reduction::maximum;
  return ops::reduce(builder, last, what);
}

ValueId euclidean_norm_along_axes(Tracer& tracer, ops::Reduced what) {
  Builder& builder = tracer.builder;
  Var conjugates = tracer.array(ops::conjugate(builder, what.array));
  // The whole product, because its imaginary part warns of an infinite item.
  what.array = to_array(tracer, with_ufunc(tracer, "multiply", {{conjugates, tracer.array(what.array)}}));
  if (is_complex(builder.dtype(what.array))) what.array = builder.map(Primitive::real_part, {what.array});
  return builder.map(Primitive::sqrt, {ops::reduce(builder, Reduction::sum, what)});
}

Var norm(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  ops::Reduced what = what_to_reduce(tracer, parameters);
  if (!is_inexact(builder.dtype(what.array))) what.array = builder.cast(what.array, DType::float64);
  Var axis = parameters.optional("axis");
  Var given = parameters.optional("ord");
  const py::object order = given == nullptr ? py::none() : tracer.value_of(given, "ord");
  const size_t count = what.axes.size();
  const bool is_vector_or_matrix = count == 1 || count == 2;
  if (builder.rank(what.array) == 0 || (!is_vector_or_matrix && (axis != nullptr || given != nullptr))) {
    throw Unsupported(Why::norm_rank);
  }
  // NumPy gives these their axes back by a reshape.
  const bool is_reshaped =
      what.keepdims && (count == 2 || (axis == nullptr && (given == nullptr || order.equal(py::int_(2)))));
  const auto as_given = [&](ValueId result) {
    return tracer.array_or_scalar(is_reshaped ? without_ownership(builder, result) : result);
  };
  // For a matrix, order 2 is the largest singular value.
  if (given == nullptr || order.equal(count == 1 ? py::object(py::int_(2)) : py::object(py::str("fro")))) {
    if (axis != nullptr) return as_given(euclidean_norm_along_axes(tracer, what));
    builder.begin_step(dot_site());
    return as_given(ops::euclidean_norm(builder, what, matmul_loop(part_dtype(builder.dtype(what.array)))));
  }
  const bool is_order_one = order.equal(py::int_(1));
  if (!is_order_one && !order.equal(py::float_(std::numeric_limits<double>::infinity()))) {
    throw Unsupported(Why::norm_order);
  }
  const Axes axes = axis == nullptr ? what.axes : to_axes(tracer, axis, builder.rank(what.array));
  return as_given(norm_of_magnitudes(tracer, what, axes, is_order_one));
}

ops::Reduced along_first_axis_by_default(Tracer& tracer, Parameters& parameters) {
  ops::Reduced what = what_to_reduce(tracer, parameters);
  if (parameters.given("axis") == nullptr && !what.axes.empty()) what.axes = {0};
  return what;
}

constexpr std::string_view with_dtype = "a / axis dtype out keepdims initial where";
constexpr std::string_view without_dtype = "a / axis out keepdims initial where";

constexpr auto reductions_table = std::to_array<NumpyFunction>({
    {"sum", F::both, with_dtype, reduce<Reduction::sum>, {Role::accumulates}},
    {"prod", F::both, with_dtype, reduce<Reduction::product>, {Role::accumulates}},
    {"max", F::both, without_dtype, reduce<Reduction::maximum>, {Role::rounds}},
    {"min", F::both, without_dtype, reduce<Reduction::minimum>, {Role::rounds}},
    {"amax", F::function, without_dtype, reduce<Reduction::maximum>, {Role::rounds}},
    {"amin", F::function, without_dtype, reduce<Reduction::minimum>, {Role::rounds}},
    {"any", F::both, "a / axis * out keepdims where", reduce_truths<Reduction::sum>, {Role::exact}},
    {"all", F::both, "a / axis * out keepdims where", reduce_truths<Reduction::product>, {Role::exact}},
    {"nansum", F::function, with_dtype, reduce_without_nans<Reduction::sum>, {Role::accumulates}},
    {"nanprod", F::function, with_dtype, reduce_without_nans<Reduction::product>, {Role::accumulates}},
    {"count_nonzero", F::function, "a / axis * keepdims", count_nonzero, {Role::exact}},
    {"ptp", F::function, "a / axis * keepdims", peak_to_peak, {Role::rounds}},
    {"argmax", F::both, "a / axis out * keepdims", position<Reduction::maximum>, {Role::rounds}},
    {"argmin", F::both, "a / axis out * keepdims", position<Reduction::minimum>, {Role::rounds}},
    {"mean", F::both, "a / axis dtype out keepdims", mean, {Role::accumulates}},
    {"average", F::function, "a / axis weights * keepdims", average, {Role::accumulates, 3}},
    {"var", F::both, "a / axis dtype out ddof keepdims", with_ddof<ops::variance>, {Role::accumulates}},
    {"std",
     F::both,
     "a / axis dtype out ddof keepdims",
     with_ddof<ops::standard_deviation>,
     {Role::accumulates}},
    {"linalg.norm", F::function, "a / ord axis keepdims", norm, {Role::accumulates}},
});

}  // namespace

std::span<const NumpyFunction> numpy_reductions() { return reductions_table; }

Var reduce_with_ufunc(Tracer& tracer, Reduction reduction, Parameters& parameters) {
  return reduced(tracer, parameters, reduction, along_first_axis_by_default(tracer, parameters));
}

Var reduce_with_logical_ufunc(Tracer& tracer, Reduction reduction, Parameters& parameters) {
  ops::Reduced what = along_first_axis_by_default(tracer, parameters);
  if (what.dtype) throw Unsupported(Why::logical_reduction_dtype);
  what.dtype = DType::boolean;
  return reduced(tracer, parameters, reduction, what);
}

}  // namespace jitscope::python
