#include "engine/python/capture/numpy/creation.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/numpy/indexing.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_arithmetic.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

enum class Contents : uint8_t { undefined, zeros, ones, given };

Var create(Tracer& tracer, Parameters& parameters, Contents contents, DType dtype, const Sizes& shape,
           const Axes& order) {
  Builder& builder = tracer.builder;
  if (contents == Contents::undefined) return tracer.array(builder.allocate(dtype, shape, order));
  builder.begin_step("cast");
  const ValueId item = contents == Contents::given
                           ? to_array(tracer, parameters.required("fill_value"), dtype)
                           : builder.number(dtype, contents == Contents::ones ? 1 : 0);
  return tracer.array(ops::filled(builder, item, shape, order));
}

template <Contents contents>
Var of_shape(Tracer& tracer, Parameters& parameters) {
  const Sizes shape = to_shape(tracer, parameters.required("shape"));
  std::optional<DType> dtype = parameters.dtype();
  if (!dtype && contents == Contents::given) {
    dtype = tracer.builder.dtype(to_array(tracer, parameters.required("fill_value")));
  }
  return create(tracer, parameters, contents, dtype.value_or(DType::float64), shape,
                parameters.order("CF") == 'C' ? c_order(shape.size()) : fortran_order(shape.size()));
}

template <Contents contents>
Var like(Tracer& tracer, Parameters& parameters) {
  const Builder& builder = tracer.builder;
  const ValueId model = to_array(tracer, parameters.required("a"));
  return create(tracer, parameters, contents, parameters.dtype().value_or(builder.dtype(model)),
                builder.shape(model), ops::order_named(builder, parameters.order("KCFA"), model));
}

Var eye(Tracer& tracer, Parameters& parameters) {
  Var rows = parameters.required("N");
  Var columns = parameters.optional("M");
  const Sizes shape = to_shape(tracer, tracer.tuple({rows, columns == nullptr ? rows : columns}));
  return tracer.array(ops::eye(tracer.builder, parameters.dtype().value_or(DType::float64), shape,
                               parameters.integer("k", 0)));
}

Var arange(Tracer& tracer, Parameters& parameters) {
  // Within this, a float32 holds every item exactly and NumPy's count, taken in floats, is the true one.
  constexpr int64_t largest_bound = 1 << 23;
  Builder& builder = tracer.builder;
  const DType dtype = parameters.dtype().value_or(DType::int64);
  if (item_bytes(dtype) < 4 || is_unsigned(dtype)) throw Unsupported(Why::arange_dtype);
  const auto bound = [&](const char* name) {
    constexpr Why failure = Why::arange_bounds;
    Var given = parameters.required(name);
    if (python_dtype(tracer, given) != DType::int64) throw Unsupported(failure);
    Size size = size_of(tracer, given, "a bound of arange");
    builder.check(builder.compare(Primitive::less_equal, -largest_bound, size), failure);
    builder.check(builder.compare(Primitive::less_equal, size, largest_bound), failure);
    return size;
  };
  const bool has_start = parameters.given("second") != nullptr;
  const Size start = has_start ? bound("first") : 0;
  const Size stop = bound(has_start ? "second" : "first");
  const int64_t step = parameters.given("step") == nullptr ? 1 : bound("step").value();
  if (step == 0) throw Unsupported(Why::arange_step_zero);
  const Size span = builder.larger(step > 0 ? stop - start : start - stop, 0);
  const Size count = floor_quotient(builder, span - 1, std::abs(step)) + 1;
  return tracer.array(builder.cast(builder.iota({count}, start, {step}, c_order(1)), dtype));
}

Var linspace(Tracer& tracer, Parameters& parameters) {
  using P = Primitive;
  Builder& builder = tracer.builder;
  const auto bound = [&](const char* name) {
    const ValueId value = to_array(tracer, parameters.required(name));
    if (builder.rank(value) != 0 ||
        (builder.dtype(value) != DType::float64 && builder.dtype(value) != DType::int64)) {
      throw Unsupported(Why::linspace_bounds);
    }
    return builder.cast(value, DType::float64);
  };
  const auto number = [&](int64_t value) {
    return builder.number(DType::float64, static_cast<double>(value));
  };
  const ValueId start = bound("start");
  const ValueId stop = bound("stop");
  const int64_t count = parameters.integer("num", 50);
  if (count < 0) throw Unsupported(Why::negative_shape);
  const bool has_end = parameters.flag("endpoint", true);
  const ValueId gaps = number(std::max<int64_t>(has_end ? count - 1 : count, 1));

  builder.begin_step("subtract");
  const auto unless_equal = [&](ValueId value) {
    if (!linspace_compares_bounds()) return value;
    return builder.map(P::select, {builder.map(P::equal, {start, stop}), number(0), value});
  };
  const ValueId last = unless_equal(stop);
  const ValueId span = builder.map(P::subtract, {last, unless_equal(start)});
  builder.begin_step("multiply");
  const ValueId step = builder.map(P::divide, {span, gaps});
  // Where the step underflows, NumPy divides the positions instead.
  const ValueId vanishes = builder.map(P::equal, {step, number(0)});
  const ValueId positions = builder.cast(builder.iota({count}, 0, {1}, c_order(1)), DType::float64);
  const ValueId fractions =
      builder.map(P::divide, {positions, builder.map(P::select, {vanishes, gaps, number(1)})});
  ValueId items = builder.map(P::multiply, {fractions, builder.map(P::select, {vanishes, span, step})});
  builder.begin_step("add");
  items = builder.map(P::add, {items, start});
  if (has_end && count > 1) {
    items = builder.map(P::select, {builder.map(P::equal, {positions, gaps}), stop, items});
  }
  const DType dtype = parameters.dtype().value_or(DType::float64);
  builder.begin_step("cast");
  items = builder.cast(is_integer(dtype) ? builder.map(P::floor, {items}) : items, dtype);
  // It scales a reshaped `arange` in place, if there is a step.
  const bool is_view = dtype == DType::float64 && count > (has_end ? 1 : 0);
  return tracer.array(is_view ? without_ownership(builder, items) : items);
}

/// `np.array`, `np.asarray`, `np.copy` and `astype`. `order` is NumPy's letter.
Var converted(Tracer& tracer, Var source, std::optional<DType> dtype, bool must_copy, char order) {
  Builder& builder = tracer.builder;
  const auto* array = tracer.as<var::Array>(source);
  if (array != nullptr && !array->is_scalar && !must_copy &&
      dtype.value_or(builder.dtype(array->id)) == builder.dtype(array->id) &&
      (order == 'K' || ops::is_dense_in(builder, array->id, ops::order_named(builder, order, array->id)))) {
    return source;
  }
  builder.begin_step("cast");
  const ValueId items = to_array(tracer, source, dtype);
  return tracer.array(ops::copy_in_order(
      builder, items, ops::order_named(builder, order, array != nullptr ? array->id : items)));
}

Var array(Tracer& tracer, Parameters& parameters) {
  Var copy = parameters.given("copy");
  const bool copies_if_needed = copy != nullptr && tracer.is_none(copy);
  if (!copies_if_needed && !parameters.flag("copy", true)) throw Unsupported(Why::array_without_copy);
  Var result = converted(tracer, parameters.required("a"), parameters.dtype(), !copies_if_needed,
                         parameters.order("KCF"));
  const int64_t least_rank = parameters.integer("ndmin", 0);
  const ValueId items = to_array(tracer, result);
  if (std::cmp_less_equal(least_rank, tracer.builder.rank(items))) return result;
  if (least_rank > NPY_MAXDIMS) throw Unsupported(Why::too_many_axes);
  return tracer.array(ops::with_least_rank(tracer.builder, items, least_rank));
}

Var asarray_of_finite(Tracer& tracer, Parameters& parameters) {
  Var result =
      converted(tracer, parameters.required("a"), parameters.dtype(), false, parameters.order("KCF"));
  tracer.builder.check_all(to_array(tracer, with_ufunc(tracer, "isfinite", {{result}})),
                           {Why::op_raises, "ValueError"});
  return result;
}

Var asarray(Tracer& tracer, Parameters& parameters) {
  return converted(tracer, parameters.required("a"), parameters.dtype(), false, parameters.order("KCF"));
}

template <char order>
Var as_contiguous(Tracer& tracer, Parameters& parameters) {
  Var result = converted(tracer, parameters.required("a"), parameters.dtype(), false, order);
  const ValueId items = to_array(tracer, result);
  return tracer.builder.rank(items) > 0 ? result
                                        : tracer.array(ops::with_least_rank(tracer.builder, items, 1));
}

Var astype(Tracer& tracer, Parameters& parameters) {
  Var source = parameters.required("a");
  const DType dtype = to_dtype(tracer, parameters.required("dtype"));
  const var::Array& array = *tracer.as<var::Array>(source);
  if (!array.is_scalar) {
    return converted(tracer, source, dtype, parameters.flag("copy", true), parameters.order("KCF"));
  }
  tracer.builder.begin_step("cast");
  return tracer.array_or_scalar(tracer.builder.copy(tracer.builder.cast(array.id, dtype)));
}

Var copy_function(Tracer& tracer, Parameters& parameters) {
  return converted(tracer, parameters.required("a"), std::nullopt, true, parameters.order("KCFA"));
}

Var copy_method(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  return tracer.array(ops::copy_in_order(tracer.builder, array,
                                         ops::order_named(tracer.builder, parameters.order("CFAK"), array)));
}

Var fill(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  Var value = parameters.required("value");
  tracer.builder.begin_step("cast");
  if (tracer.builder.rank(to_array(tracer, value)) != 0) {
    throw Unsupported(Why::fill_with_sequence);
  }
  assign(tracer, array, value);
  return tracer.constant(py::none());
}

Var copy_to(Tracer& tracer, Parameters& parameters) {
  const Builder& builder = tracer.builder;
  Var destination = parameters.required("dst");
  Var source = parameters.required("src");
  const auto* written = tracer.as<var::Array>(destination);
  const auto* read = tracer.as<var::Array>(source);
  // NumPy releases differ on numbers, and refuse some casts that an assignment makes.
  if (written == nullptr || read == nullptr ||
      promoted(builder.dtype(read->id), builder.dtype(written->id)) != builder.dtype(written->id)) {
    throw Unsupported(Why::copyto_operands);
  }
  store_array_item(tracer, destination, tracer.constant(py::ellipsis()), source);
  return tracer.constant(py::none());
}

Var fill_diagonal(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const auto* matrix = tracer.as<var::Array>(parameters.required("a"));
  Var value = parameters.required("val");
  if (matrix == nullptr || builder.rank(matrix->id) != 2 || !scalar_type_of(tracer, value)) {
    throw Unsupported(Why::fill_diagonal_operands);
  }
  builder.begin_step("cast");
  assign(tracer, builder.view(matrix->id, ops::diagonal_of(builder.layout(matrix->id), 0, 1, 0)), value);
  return tracer.constant(py::none());
}

Var broadcast_view(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_viewable_array(tracer, parameters.required("array"));
  const Sizes shape = to_shape(tracer, parameters.required("shape"));
  const ValueId agreed = builder.conform(array, shape);
  return tracer.array(read_only_view(tracer, agreed, broadcast_to(builder.layout(agreed), shape)));
}

constexpr auto creation_table = std::to_array<NumpyFunction>({
    {"empty", F::function, "shape dtype order", of_shape<Contents::undefined>, {Role::exact}},
    {"ndarray", F::function, "shape dtype", of_shape<Contents::undefined>, {Role::exact}},
    {"zeros", F::function, "shape dtype order", of_shape<Contents::zeros>, {Role::exact}},
    {"ones", F::function, "shape dtype order", of_shape<Contents::ones>, {Role::exact}},
    {"full", F::function, "shape fill_value dtype order", of_shape<Contents::given>, {Role::exact}},
    {"empty_like", F::function, "a / dtype order", like<Contents::undefined>, {Role::structural}},
    {"zeros_like", F::function, "a / dtype order", like<Contents::zeros>, {Role::exact}},
    {"ones_like", F::function, "a / dtype order", like<Contents::ones>, {Role::exact}},
    {"full_like", F::function, "a / fill_value dtype order", like<Contents::given>, {Role::exact}},
    {"eye", F::function, "N M k dtype", eye, {Role::exact}},
    {"identity", F::function, "N / dtype", eye, {Role::exact}},
    {"arange", F::function, "first second step / dtype", arange, {Role::exact}},
    {"linspace", F::function, "start stop num endpoint * dtype", linspace, {Role::exact}},
    {"array", F::function, "a / dtype * copy order ndmin", array, {Role::exact}},
    {"asarray", F::function, "a / dtype order", asarray, {Role::exact}},
    {"asanyarray", F::function, "a / dtype order", asarray, {Role::exact}},
    {"asarray_chkfinite", F::function, "a / dtype order", asarray_of_finite, {Role::exact}},
    {"ascontiguousarray", F::function, "a / dtype", as_contiguous<'C'>, {Role::exact}},
    {"asfortranarray", F::function, "a / dtype", as_contiguous<'F'>, {Role::exact}},
    {"copy", F::function, "a / order", copy_function, {Role::exact}},
    {"copy", F::method, "a / order", copy_method, {Role::exact}},
    {"astype", F::method, "a / dtype order * copy", astype, {Role::exact}},
    {"fill", F::method, "a value /", fill, {Role::exact}},
    {"copyto", F::function, "dst src /", copy_to, {Role::exact, 2}},
    {"fill_diagonal", F::function, "a / val", fill_diagonal, {Role::exact}},
    {"broadcast_to", F::function, "array / shape", broadcast_view, {Role::structural}},
});

}  // namespace

Sizes to_shape(Tracer& tracer, Var variable) {
  Builder& builder = tracer.builder;
  Sizes shape = to_sizes(tracer, variable, "a shape");
  const Site site = builder.site();
  tracer.begin_op("");
  Size items = 1;
  for (const Size& extent : shape) {
    builder.check(builder.compare(Primitive::less_equal, 0, extent), Why::negative_shape);
    // An empty axis does not excuse the others, whose strides must still fit.
    items = checked_product(builder, items, builder.larger(extent, 1));
  }
  // NumPy raises MemoryError at once, where a fused kernel would grind on.
  if (!items.is_constant() && builder.bounds(items).high > 0x1p48L) {
    builder.check(builder.compare(Primitive::less, items, int64_t{1} << 34), Why::array_too_large);
  }
  builder.begin_site(site);
  return shape;
}

std::span<const NumpyFunction> numpy_creation() { return creation_table; }

}  // namespace jitscope::python
