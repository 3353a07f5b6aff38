#include "engine/python/capture/numpy_reductions.h"

#include <algorithm>
#include <array>

#include "engine/ops/reductions.h"
#include "engine/python/capture/numpy_values.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

ops::Reduced what_to_reduce(Tracer& tracer, Parameters& parameters) {
  ops::Reduced what{.array = to_array(tracer, parameters.required("a"))};
  const size_t rank = tracer.builder.rank(what.array);
  Var axis = parameters.optional("axis");
  const auto* sequence = axis == nullptr ? nullptr : tracer.as<var::Sequence>(axis);
  if (sequence != nullptr && sequence->is_list) throw Unsupported("the axes are a list");
  what.axes = axis == nullptr ? c_order(rank) : to_axes(tracer, axis, rank);
  std::ranges::sort(what.axes);
  what.keepdims = parameters.flag("keepdims", false);
  what.dtype = parameters.dtype();
  return what;
}

template <Reduction reduction>
Var reduce(Tracer& tracer, Parameters& parameters) {
  return tracer.array_or_scalar(ops::reduce(tracer.builder, reduction, what_to_reduce(tracer, parameters)));
}

template <Reduction reduction>
Var reduce_truths(Tracer& tracer, Parameters& parameters) {
  ops::Reduced what = what_to_reduce(tracer, parameters);
  what.dtype = DType::boolean;
  return tracer.array_or_scalar(ops::reduce(tracer.builder, reduction, what));
}

template <Reduction extreme>
Var position(Tracer& tracer, Parameters& parameters) {
  if (Var axis = parameters.optional("axis")) tracer.integer_of(axis, "the axis");
  return tracer.array_or_scalar(
      ops::position_of(tracer.builder, extreme, what_to_reduce(tracer, parameters)));
}

Var mean(Tracer& tracer, Parameters& parameters) {
  return tracer.array_or_scalar(ops::mean(tracer.builder, what_to_reduce(tracer, parameters)));
}

template <auto spread>
Var with_ddof(Tracer& tracer, Parameters& parameters) {
  Var ddof = parameters.given("ddof");
  const auto count = static_cast<double>(ddof == nullptr ? 0 : tracer.integer_of(ddof, "ddof"));
  return tracer.array_or_scalar(spread(tracer.builder, what_to_reduce(tracer, parameters), count));
}

Var norm(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  ops::Reduced what = what_to_reduce(tracer, parameters);
  const bool has_axis = parameters.optional("axis") != nullptr;
  Var order = parameters.optional("ord");
  // For a matrix, order 2 is the largest singular value.
  const bool is_euclidean =
      order == nullptr ||
      (what.axes.size() == 1 && is_same_value(tracer.value_of(order, "ord").ptr(), py::int_(2).ptr()));
  if (!is_euclidean || builder.rank(what.array) == 0 || (has_axis && what.axes.size() != 1)) {
    throw Unsupported("only the Euclidean norm, of a whole array or along one axis, is compiled");
  }
  builder.begin_step(has_axis ? "multiply" : "dot");
  const ValueId items =
      is_float(builder.dtype(what.array)) ? what.array : builder.cast(what.array, DType::float64);
  what.array = builder.map(Primitive::multiply, {items, items});
  return tracer.array_or_scalar(builder.map(Primitive::sqrt, {ops::reduce(builder, Reduction::sum, what)}));
}

constexpr std::string_view with_dtype = "a / axis dtype out keepdims";
constexpr std::string_view without_dtype = "a / axis out keepdims";

constexpr auto table = std::to_array<NumpyFunction>({
    {"sum", F::both, with_dtype, reduce<Reduction::sum>},
    {"prod", F::both, with_dtype, reduce<Reduction::product>},
    {"max", F::both, without_dtype, reduce<Reduction::maximum>},
    {"min", F::both, without_dtype, reduce<Reduction::minimum>},
    {"amax", F::function, without_dtype, reduce<Reduction::maximum>},
    {"amin", F::function, without_dtype, reduce<Reduction::minimum>},
    {"any", F::both, "a / axis * keepdims", reduce_truths<Reduction::sum>},
    {"all", F::both, "a / axis * keepdims", reduce_truths<Reduction::product>},
    {"argmax", F::both, "a / axis out * keepdims", position<Reduction::maximum>},
    {"argmin", F::both, "a / axis out * keepdims", position<Reduction::minimum>},
    {"mean", F::both, with_dtype, mean},
    {"var", F::both, "a / axis dtype out ddof keepdims", with_ddof<ops::variance>},
    {"std", F::both, "a / axis dtype out ddof keepdims", with_ddof<ops::standard_deviation>},
    {"linalg.norm", F::function, "a / ord axis keepdims", norm},
});

}  // namespace

std::span<const NumpyFunction> numpy_reductions() { return table; }

Var reduce_with_ufunc(Tracer& tracer, Reduction reduction, Parameters& parameters) {
  ops::Reduced what = what_to_reduce(tracer, parameters);
  if (parameters.given("axis") == nullptr && !what.axes.empty()) what.axes = {0};
  return tracer.array_or_scalar(ops::reduce(tracer.builder, reduction, what));
}

}  // namespace jitscope::python
