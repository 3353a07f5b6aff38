#include "engine/python/capture/numpy_creation.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/python/capture/numpy_values.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

enum class Contents : uint8_t { undefined, zeros, ones, given };

Sizes to_shape(Tracer& tracer, Var variable) {
  const std::vector<int64_t> extents = to_integers(tracer, variable, "a shape");
  if (std::ranges::any_of(extents, [](int64_t extent) { return extent < 0; })) {
    throw Unsupported("a shape is negative");
  }
  return {extents.begin(), extents.end()};
}

Axes own_order(const Builder& builder, ValueId array) {
  return order_like(builder.layout(array), item_bytes(builder.dtype(array)));
}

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
  return create(tracer, parameters, contents, dtype.value_or(DType::float64), shape, c_order(shape.size()));
}

template <Contents contents>
Var like(Tracer& tracer, Parameters& parameters) {
  const Builder& builder = tracer.builder;
  const ValueId model = to_array(tracer, parameters.required("a"));
  return create(tracer, parameters, contents, parameters.dtype().value_or(builder.dtype(model)),
                builder.shape(model), own_order(builder, model));
}

Var eye(Tracer& tracer, Parameters& parameters) {
  Var rows = parameters.required("N");
  Var columns = parameters.optional("M");
  Var shift = parameters.given("k");
  const Sizes shape = to_shape(tracer, tracer.tuple({rows, columns == nullptr ? rows : columns}));
  return tracer.array(ops::eye(tracer.builder, parameters.dtype().value_or(DType::float64), shape,
                               shift == nullptr ? 0 : tracer.integer_of(shift, "k")));
}

Var arange(Tracer& tracer, Parameters& parameters) {
  // Within this, a float32 holds every item exactly and NumPy's count, taken in floats, is the true one.
  constexpr int64_t largest_bound = 1 << 23;
  py::list bounds;
  for (const char* name : {"first", "second", "step"}) {
    Var bound = parameters.given(name);
    if (bound == nullptr) continue;
    if (!weak_scalar(tracer, bound) ||
        std::abs(tracer.integer_of(bound, "a bound of arange")) > largest_bound) {
      throw Unsupported("arange is compiled only for Python ints up to 2**23");
    }
    bounds.append(tracer.known_value(bound));
  }
  const py::object range = py::handle(reinterpret_cast<PyObject*>(&PyRange_Type))(*bounds);
  const DType dtype = parameters.dtype().value_or(DType::int64);
  if (item_bytes(dtype) < 4 || is_unsigned(dtype)) throw Unsupported("arange is not compiled for this dtype");
  const Size start = range.attr("start").cast<int64_t>();
  const ValueId items = tracer.builder.iota({static_cast<int64_t>(py::len(range))}, start,
                                            {range.attr("step").cast<int64_t>()}, c_order(1));
  return tracer.array(tracer.builder.cast(items, dtype));
}

/// `np.array`, `np.asarray`, `np.copy` and `astype`: the memory order stays.
Var converted(Tracer& tracer, Var source, std::optional<DType> dtype, bool must_copy) {
  Builder& builder = tracer.builder;
  const auto* array = tracer.as<var::Array>(source);
  if (array != nullptr && !array->is_scalar && !must_copy &&
      dtype.value_or(builder.dtype(array->id)) == builder.dtype(array->id)) {
    return source;
  }
  builder.begin_step("cast");
  const ValueId items = to_array(tracer, source, dtype);
  return tracer.array(
      ops::copy_in_order(builder, items, own_order(builder, array != nullptr ? array->id : items)));
}

template <bool copies>
Var convert(Tracer& tracer, Parameters& parameters) {
  return converted(tracer, parameters.required("a"), parameters.dtype(), copies);
}

Var astype(Tracer& tracer, Parameters& parameters) {
  Var source = parameters.required("a");
  const DType dtype = to_dtype(tracer, parameters.required("dtype"));
  const var::Array& array = *tracer.as<var::Array>(source);
  if (!array.is_scalar) return converted(tracer, source, dtype, parameters.flag("copy", true));
  tracer.builder.begin_step("cast");
  return tracer.array_or_scalar(tracer.builder.copy(tracer.builder.cast(array.id, dtype)));
}

Var copy_in_c_order(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  return tracer.array(ops::copy_in_order(tracer.builder, array, c_order(tracer.builder.rank(array))));
}

Var fill(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  Var value = parameters.required("value");
  tracer.builder.begin_step("cast");
  if (tracer.builder.rank(to_array(tracer, value)) != 0) {
    throw Unsupported("an array is filled with a sequence");
  }
  assign(tracer, array, value);
  return tracer.constant(py::none());
}

constexpr auto table = std::to_array<NumpyFunction>({
    {"empty", F::function, "shape dtype", of_shape<Contents::undefined>},
    {"zeros", F::function, "shape dtype", of_shape<Contents::zeros>},
    {"ones", F::function, "shape dtype", of_shape<Contents::ones>},
    {"full", F::function, "shape fill_value dtype", of_shape<Contents::given>},
    {"empty_like", F::function, "a / dtype", like<Contents::undefined>},
    {"zeros_like", F::function, "a / dtype", like<Contents::zeros>},
    {"ones_like", F::function, "a / dtype", like<Contents::ones>},
    {"full_like", F::function, "a / fill_value dtype", like<Contents::given>},
    {"eye", F::function, "N M k dtype", eye},
    {"identity", F::function, "N / dtype", eye},
    {"arange", F::function, "first second step / dtype", arange},
    {"array", F::function, "a / dtype", convert<true>},
    {"asarray", F::function, "a / dtype", convert<false>},
    {"copy", F::function, "a /", convert<true>},
    {"copy", F::method, "a /", copy_in_c_order},
    {"astype", F::method, "a / dtype * copy", astype},
    {"fill", F::method, "a value /", fill},
});

}  // namespace

std::span<const NumpyFunction> numpy_creation() { return table; }

}  // namespace jitscope::python
