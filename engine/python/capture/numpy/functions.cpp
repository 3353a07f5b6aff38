#include "engine/python/capture/numpy/functions.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/constant_folding.h"
#include "engine/python/capture/numpy/creation.h"
#include "engine/python/capture/numpy/elementwise.h"
#include "engine/python/capture/numpy/products.h"
#include "engine/python/capture/numpy/reductions.h"
#include "engine/python/capture/numpy/repetition.h"
#include "engine/python/capture/numpy/selection.h"
#include "engine/python/capture/numpy/shapes.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/numpy/triangles.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

Var where(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId condition = to_array(tracer, parameters.required("condition"));
  if (parameters.given("x") == nullptr) return nonzero_of(tracer, condition);
  Vars choices{parameters.required("x"), parameters.required("y")};
  for (Var& choice : choices) {
    if (!weak_scalar(tracer, choice)) choice = strong(tracer, choice);
  }
  const DType dtype = common_dtype(tracer, choices);
  const ValueId if_true = to_array(tracer, choices[0], dtype);
  return tracer.array(ops::where(builder, condition, if_true, to_array(tracer, choices[1], dtype)));
}

Var clip(Tracer& tracer, Parameters& parameters, Var low, Var high) {
  Var array = strong(tracer, parameters.required("a"));
  Var out = parameters.optional("out");
  const bool has_low = low != nullptr && !tracer.is_none(low);
  const bool has_high = high != nullptr && !tracer.is_none(high);
  if (!has_low && !has_high) {
    if (!clip_bounds_are_optional()) throw Unsupported(Why::clip_without_bounds);
    return with_ufunc(tracer, "positive", {{array}, out});
  }
  if (has_low && has_high) return with_ufunc(tracer, "clip", {{array, low, high}, out});
  return with_ufunc(tracer, has_low ? "maximum" : "minimum", {{array, has_low ? low : high}, out});
}

/// `np.shape`, `np.ndim` and `np.size`.
template <const char* const& name>
Var attribute(Tracer& tracer, Parameters& parameters) {
  return load_array_attribute(tracer, strong(tracer, parameters.required("a")), name);
}
constexpr const char* shape_name = "shape";
constexpr const char* ndim_name = "ndim";
constexpr const char* size_name = "size";

Var diff(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  Var result = parameters.required("a");
  const size_t axis =
      normalised_axis(parameters.integer("axis", -1), builder.rank(to_viewable_array(tracer, result)));
  const int64_t times = parameters.integer("n", 1);
  if (times < 0) throw Unsupported(Why::negative_diff);
  for (int64_t done = 0; done < times; ++done) {
    const ValueId array = to_array(tracer, result);
    const Size count = builder.larger(builder.shape(array)[axis] - 1, 0);
    const auto from = [&](int64_t start) {
      return tracer.array(ops::part_of(builder, array, axis, start, count));
    };
    result = with_ufunc(tracer, builder.dtype(array) == DType::boolean ? "not_equal" : "subtract",
                        {{from(1), from(0)}});
  }
  return result;
}

Var clip_method(Tracer& tracer, Parameters& parameters) {
  return clip(tracer, parameters, parameters.given("min"), parameters.given("max"));
}

Var clip_function(Tracer& tracer, Parameters& parameters) {
  if (clip_bounds_are_optional() && parameters.given("a_min") == nullptr &&
      parameters.given("a_max") == nullptr) {
    return clip_method(tracer, parameters);
  }
  return clip(tracer, parameters, parameters.required("a_min"), parameters.required("a_max"));
}

Var item(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_array(tracer, parameters.required("a"));
  if (is_complex(tracer.builder.dtype(array))) {
    throw Unsupported(Why::python_complex);
  }
  return python_number(tracer, ops::reshape(tracer.builder, array, {}));
}

Var nested_list(Tracer& tracer, ValueId array) {
  Builder& builder = tracer.builder;
  if (builder.rank(array) == 0) return python_number(tracer, array);
  Vars rows;
  for (int64_t row = 0; row < builder.shape(array)[0].value(); ++row) {
    rows.push_back(
        nested_list(tracer, builder.view(array, without_axis(sliced(builder.layout(array), 0, row, 1), 0))));
  }
  return tracer.list(std::move(rows));
}

Var to_list(Tracer& tracer, Parameters& parameters) {
  constexpr int64_t most_items = 32;
  const ValueId array = to_array(tracer, parameters.required("a"));
  Size items = 1;
  for (const Size& extent : tracer.builder.shape(array)) items = items * (extent == 0 ? 1 : extent);
  if (!items.is_constant() || items.value() > most_items) throw Unsupported(Why::too_many_items);
  if (is_complex(tracer.builder.dtype(array))) throw Unsupported(Why::python_complex);
  return nested_list(tracer, array);
}

Var is_scalar(Tracer& tracer, Parameters& parameters) {
  Var element = parameters.required("element");
  const auto* array = tracer.as<var::Array>(element);
  if (array != nullptr && !array->is_tensor) return tracer.constant(py::bool_(array->is_scalar));
  if (python_dtype(tracer, element)) return tracer.constant(py::bool_(true));
  if (tracer.is_none(element) || tracer.as<var::Sequence>(element) != nullptr) {
    return tracer.constant(py::bool_(false));
  }
  throw Unsupported(Why::operand);
}

template <bool asks_for_complex>
Var has_kind(Tracer& tracer, Parameters& parameters) {
  const DType dtype = common_dtype(tracer, {parameters.required("x")});
  return tracer.constant(py::bool_(is_complex(dtype) == asks_for_complex));
}

constexpr auto mixed_functions = std::to_array<NumpyFunction>({
    {"where", F::function, "condition x y /", where, {Role::rounds, 3}},
    {"clip", F::function, "a / a_min a_max out * min max", clip_function, {Role::rounds, 3}},
    {"clip", F::method, "a / min max out", clip_method, {Role::rounds, 3}},
    {"diff", F::function, "a / n axis", diff, {Role::rounds}},
    {"shape", F::function, "a /", attribute<shape_name>, {Role::structural}},
    {"ndim", F::function, "a /", attribute<ndim_name>, {Role::structural}},
    {"size", F::function, "a /", attribute<size_name>, {Role::structural}},
    {"item", F::method, "a /", item, {Role::structural}},
    {"tolist", F::method, "a /", to_list, {Role::structural}},
    {"isscalar", F::function, "element /", is_scalar, {Role::structural}},
    {"iscomplexobj", F::function, "x /", has_kind<true>, {Role::structural}},
    {"isrealobj", F::function, "x /", has_kind<false>, {Role::structural}},
});

std::array<std::span<const NumpyFunction>, 9> tables() {
  return {mixed_functions,    numpy_creation(),  numpy_elementwise(), numpy_products(), numpy_reductions(),
          numpy_repetition(), numpy_selection(), numpy_shapes(),      numpy_triangles()};
}

const NumpyFunction* find(std::string_view name, NumpyFunction::Form form) {
  for (const std::span<const NumpyFunction> table : tables()) {
    for (const NumpyFunction& row : table) {
      if (row.name == name && (row.form & form) != 0) return &row;
    }
  }
  return nullptr;
}

Var capture(Tracer& tracer, const NumpyFunction& row, OpSite::Dispatch dispatch,
            const std::string& shown_name, const Arguments& arguments) {
  return capture_op(tracer, {row.traits, dispatch}, arguments, [&](const Arguments& cast) {
    tracer.begin_op(std::string(row.name));
    Parameters parameters(tracer, shown_name, row.signature, cast);
    Var result = row.capture(tracer, parameters);
    parameters.refuse_unread();
    return result;
  });
}

bool is_tuple_of_ints(Tracer& tracer, Var variable) {
  const auto* sequence = tracer.as<var::Sequence>(variable);
  return sequence != nullptr && std::ranges::all_of(sequence->items, [&](Var item) {
           const auto* constant = tracer.as<var::Constant>(item);
           return constant != nullptr && PyLong_CheckExact(constant->value.ptr());
         });
}

/// `np.float32(x)` and its like.
Var call_scalar_type(Tracer& tracer, const py::object& type, const std::string& name,
                     const Arguments& arguments) {
  const DType dtype = to_dtype(tracer, tracer.constant(type));
  const bool is_alone = arguments.positional.size() == 1 && arguments.keywords.empty();
  const auto* array = is_alone ? tracer.as<var::Array>(arguments.positional[0]) : nullptr;
  const bool is_input =
      is_alone && (tracer.as<var::Runtime>(arguments.positional[0]) != nullptr ||
                   (is_inexact(dtype) && tracer.as<var::Number>(arguments.positional[0]) != nullptr));
  if (const auto* constant = is_alone ? tracer.as<var::Constant>(arguments.positional[0]) : nullptr;
      constant != nullptr && PyArray_IsScalar(constant->value.ptr(), ComplexFloating) && !is_complex(dtype)) {
    throw Unsupported(Why::complex_to_real);
  }
  if (array == nullptr && !is_input) return call_on_values(tracer, type, arguments, name);
  if (array != nullptr && !array->is_scalar) return nullptr;
  tracer.begin_op("cast");
  return tracer.array_or_scalar(tracer.builder.copy(to_array(tracer, arguments.positional[0], dtype)));
}

/// `.real` or `.imag`: of a complex array, a view.
Var part_of_number(Tracer& tracer, Var variable, bool is_imaginary) {
  Builder& builder = tracer.builder;
  const var::Array array = *tracer.as<var::Array>(variable);
  const DType part = part_dtype(builder.dtype(array.id));
  if (!is_complex(builder.dtype(array.id))) {
    if (is_imaginary) throw Unsupported(Why::imaginary_of_real);
    return variable;
  }
  tracer.begin_op(is_imaginary ? "imag" : "real");
  if (array.is_scalar) {
    return tracer.array_or_scalar(
        builder.map(is_imaginary ? Primitive::imaginary_part : Primitive::real_part, {array.id}));
  }
  Layout layout = builder.layout(array.id);
  if (is_imaginary) layout.offset = layout.offset + item_bytes(part);
  return tracer.array(builder.view(array.id, layout, part));
}

}  // namespace

Var call_numpy_function(Tracer& tracer, const py::object& function, const std::string& name,
                        const Arguments& arguments) {
  // As in `x.reshape(np.prod(shape))`, whose result must be known now.
  if (name == "numpy.prod" && arguments.positional.size() == 1 &&
      is_tuple_of_ints(tracer, arguments.positional[0]) && arguments.keywords.empty()) {
    return call_on_values(tracer, numpy().core.attr("multiply").attr("reduce"), arguments, name);
  }
  if (const NumpyFunction* row = find(name.substr(name.find('.') + 1), F::function)) {
    return capture(tracer, *row, is_array_function(function.ptr()) ? OpSite::by_inputs : OpSite::never, name,
                   arguments);
  }
  if (name == "numpy.dtype" || name == "numpy.issubdtype" || is_limits_class(function.ptr())) {
    return call_on_values(tracer, function, arguments, name);
  }
  const bool is_scalar_type =
      PyType_Check(function.ptr()) &&
      PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(function.ptr()), &PyGenericArrType_Type) != 0;
  const bool is_concrete = name.find_first_of("123456789") != std::string::npos || name == "numpy.bool";
  return is_scalar_type && is_concrete ? call_scalar_type(tracer, function, name, arguments) : nullptr;
}

Var call_array_method(Tracer& tracer, Var array, const std::string& name, const Arguments& arguments) {
  const NumpyFunction* row = find(name, F::method);
  if (row == nullptr) throw Unsupported(Why::method_call, "", name);
  return capture(tracer, *row, OpSite::by_self, "." + name, arguments.with_first(array));
}

Var load_array_attribute(Tracer& tracer, Var array, const std::string& name) {
  const Value& value = tracer.builder[tracer.as<var::Array>(array)->id];
  const auto integer = [&](const Size& size) { return from_size(tracer, size); };
  if (name == "dtype") return tracer.constant(descriptor_of(value.dtype));
  if (name == "ndim") return integer(std::ssize(value.layout.shape));
  if (name == "size") return integer(product(value.layout.shape));
  if (name == "itemsize") return integer(item_bytes(value.dtype));
  if (name == "nbytes") return integer(product(value.layout.shape) * item_bytes(value.dtype));
  if (name == "real" || name == "imag") {
    return placed(tracer, part_of_number(tracer, array, name == "imag"),
                  tracer.as<var::Array>(array)->is_tensor);
  }
  const var::Array& own = *tracer.as<var::Array>(array);
  if (name == "flat" && !own.is_scalar && !own.is_tensor) return tracer.make(var::Method{array, name});
  if (name == "T") return call_array_method(tracer, array, "transpose", {});
  if (name == "mT") return call_array_method(tracer, array, "swapaxes", {{integer(-1), integer(-2)}, {}});
  if (name == "shape") {
    Vars extents;
    for (const Size& extent : value.layout.shape) extents.push_back(integer(extent));
    return tracer.tuple(std::move(extents));
  }
  throw Unsupported(Why::array_attribute, name);
}

void store_array_attribute(Tracer& tracer, Var array, const std::string& name, Var value) {
  if ((name != "real" && name != "imag") || tracer.as<var::Array>(array)->is_scalar) {
    throw Unsupported(Why::array_attribute_store, name);
  }
  const ValueId part = to_array(tracer, part_of_number(tracer, array, name == "imag"));
  const ValueId source = to_array(tracer, value);
  Builder& builder = tracer.builder;
  // NumPy copies overlapping rows without a buffer, which is right only at equal strides.
  if (builder[source].root == builder[part].root &&
      builder.layout(source).strides != builder.layout(part).strides) {
    throw Unsupported(Why::part_from_itself);
  }
  tracer.begin_op("cast");
  assign(tracer, part, value);
}

ops::Traits traits_of_function(std::string_view name) {
  const NumpyFunction* row = find(name, F::both);
  return row != nullptr ? row->traits : ops::traits_of_uncaptured(name).value_or(ops::Traits{});
}

std::vector<std::string> captured_numpy_names() {
  std::vector<std::string> names;
  for (const std::span<const NumpyFunction> table : tables()) {
    for (const NumpyFunction& row : table) {
      if (ops::traits_of_uncaptured(row.name)) {
        throw InternalError(std::string(row.name) +
                            " is captured now, so move its traits out of engine/ops/traits.cpp");
      }
      if ((row.form & F::function) != 0) names.push_back("np." + std::string(row.name));
      if ((row.form & F::method) != 0) names.push_back("." + std::string(row.name));
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace jitscope::python
