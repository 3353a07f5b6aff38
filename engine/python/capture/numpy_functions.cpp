#include "engine/python/capture/numpy_functions.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/capture/calls.h"
#include "engine/python/capture/numpy_creation.h"
#include "engine/python/capture/numpy_reductions.h"
#include "engine/python/capture/numpy_shapes.h"
#include "engine/python/capture/numpy_ufuncs.h"
#include "engine/python/capture/numpy_values.h"
#include "engine/python/numpy_release.h"

namespace jitscope::python {
namespace {

using F = NumpyFunction;

Var with_ufunc(Tracer& tracer, const char* name, const UfuncArguments& arguments) {
  return apply_ufunc(tracer, numpy().core.attr(name), arguments);
}

/// As an array, so that a Python number is no longer weak.
Var strong(Tracer& tracer, Var variable) { return tracer.array(to_array(tracer, variable)); }

Var where(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId condition = to_array(tracer, parameters.required("condition"));
  if (parameters.given("x") == nullptr) {
    throw Unsupported("the size of np.where(condition) depends on array data");
  }
  Vars choices{parameters.required("x"), parameters.required("y")};
  py::list kinds;
  for (Var& choice : choices) {
    const py::object weak = weak_scalar(tracer, choice);
    if (!weak) choice = strong(tracer, choice);
    kinds.append(weak ? weak : descriptor_of(builder.dtype(to_array(tracer, choice))));
  }
  const DType dtype = dtype_of_descriptor(numpy().core.attr("result_type")(*kinds));
  const ValueId if_true = to_array(tracer, choices[0], dtype);
  return tracer.array(ops::where(builder, condition, if_true, to_array(tracer, choices[1], dtype)));
}

Var clip(Tracer& tracer, Parameters& parameters, Var low, Var high) {
  Var array = strong(tracer, parameters.required("a"));
  Var out = parameters.optional("out");
  const bool has_low = low != nullptr && !tracer.is_none(low);
  const bool has_high = high != nullptr && !tracer.is_none(high);
  if (!has_low && !has_high) throw Unsupported("a clip with no bounds is not compiled");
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

Var round(Tracer& tracer, Parameters& parameters) {
  Var array = strong(tracer, parameters.required("a"));
  Var decimals = parameters.given("decimals");
  if (!is_float(tracer.builder.dtype(to_array(tracer, array))) ||
      (decimals != nullptr && tracer.integer_of(decimals, "decimals") != 0)) {
    throw Unsupported("round is compiled only for floats, and to whole numbers");
  }
  return with_ufunc(tracer, "rint", {{array}});
}

Var diff(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId array = to_viewable_array(tracer, parameters.required("a"));
  Var given = parameters.given("axis");
  const size_t axis =
      normalised_axis(given == nullptr ? -1 : tracer.integer_of(given, "an axis"), builder.rank(array));
  const int64_t count = std::max<int64_t>(builder.shape(array)[axis].value() - 1, 0);
  const auto from = [&](int64_t start) {
    return tracer.array(builder.view(array, sliced(builder.layout(array), axis, start, count)));
  };
  return with_ufunc(tracer, builder.dtype(array) == DType::boolean ? "not_equal" : "subtract",
                    {{from(1), from(0)}});
}

Var clip_function(Tracer& tracer, Parameters& parameters) {
  return clip(tracer, parameters, parameters.required("a_min"), parameters.required("a_max"));
}

Var clip_method(Tracer& tracer, Parameters& parameters) {
  return clip(tracer, parameters, parameters.given("min"), parameters.given("max"));
}

Var dot(Tracer& tracer, Parameters& parameters) {
  const Vars factors{strong(tracer, parameters.required("a")), strong(tracer, parameters.required("b"))};
  for (Var factor : factors) {
    const size_t rank = tracer.builder.rank(to_array(tracer, factor));
    if (rank != 1 && rank != 2) throw Unsupported("dot is compiled only for vectors and matrices");
  }
  return with_ufunc(tracer, "matmul", {.inputs = factors, .site_name = dot_warns() ? "dot" : ""});
}

Var outer(Tracer& tracer, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const auto line = [&](const char* name, size_t new_axis) {
    const ValueId items = ops::ravel(builder, to_array(tracer, parameters.required(name)));
    return tracer.array(builder.view(items, with_new_axis(builder.layout(items), new_axis)));
  };
  return with_ufunc(tracer, "multiply", {{line("a", 1), line("b", 0)}});
}

Var item(Tracer& tracer, Parameters& parameters) {
  const ValueId array = to_array(tracer, parameters.required("a"));
  const DType dtype = tracer.builder.dtype(array);
  PyTypeObject* type = is_float(dtype) ? &PyFloat_Type : &PyLong_Type;
  if (dtype == DType::boolean) type = &PyBool_Type;
  return python_number(tracer, ops::reshape(tracer.builder, array, {}),
                       py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(type)));
}

constexpr auto mixed_functions = std::to_array<NumpyFunction>({
    {"where", F::function, "condition x y /", where},
    {"clip", F::function, "a / a_min a_max out", clip_function},
    {"clip", F::method, "a / min max out", clip_method},
    {"dot", F::both, "a b /", dot},
    {"outer", F::function, "a b /", outer},
    {"diff", F::function, "a / * axis", diff},
    {"round", F::both, "a / decimals", round},
    {"shape", F::function, "a /", attribute<shape_name>},
    {"ndim", F::function, "a /", attribute<ndim_name>},
    {"size", F::function, "a /", attribute<size_name>},
    {"item", F::method, "a /", item},
});

std::array<std::span<const NumpyFunction>, 4> tables() {
  return {mixed_functions, numpy_creation(), numpy_reductions(), numpy_shapes()};
}

const NumpyFunction* find(std::string_view name, NumpyFunction::Form form) {
  for (const std::span<const NumpyFunction> table : tables()) {
    for (const NumpyFunction& row : table) {
      if (row.name == name && (row.form & form) != 0) return &row;
    }
  }
  return nullptr;
}

Var capture(Tracer& tracer, const NumpyFunction& row, std::string shown_name, const Arguments& arguments) {
  tracer.begin_op(std::string(row.name));
  Parameters parameters(tracer, std::move(shown_name), row.signature, arguments);
  Var result = row.capture(tracer, parameters);
  parameters.refuse_unread();
  return result;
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
      is_alone && is_float(dtype) && tracer.as<var::Number>(arguments.positional[0]) != nullptr;
  if (array == nullptr && !is_input) return call_on_values(tracer, type, arguments, name);
  if (array != nullptr && !array->is_scalar) return nullptr;
  tracer.begin_op("cast");
  return tracer.array_or_scalar(tracer.builder.copy(to_array(tracer, arguments.positional[0], dtype)));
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
    return capture(tracer, *row, name, arguments);
  }
  if (name == "numpy.dtype") return call_on_values(tracer, function, arguments, name);
  const bool is_scalar_type =
      PyType_Check(function.ptr()) &&
      PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(function.ptr()), &PyGenericArrType_Type) != 0;
  const bool is_concrete = name.find_first_of("123456789") != std::string::npos || name == "numpy.bool";
  return is_scalar_type && is_concrete ? call_scalar_type(tracer, function, name, arguments) : nullptr;
}

Var call_array_method(Tracer& tracer, Var array, const std::string& name, const Arguments& arguments) {
  return capture(tracer, *find(name, F::method), "." + name, arguments.with_first(array));
}

Var load_array_attribute(Tracer& tracer, Var array, const std::string& name) {
  const Value& value = tracer.builder[tracer.as<var::Array>(array)->id];
  const auto integer = [&](const Size& size) { return tracer.constant(py::int_(size.value())); };
  if (name == "dtype") return tracer.constant(descriptor_of(value.dtype));
  if (name == "ndim") return integer(std::ssize(value.layout.shape));
  if (name == "size") return integer(product(value.layout.shape));
  if (name == "itemsize") return integer(item_bytes(value.dtype));
  if (name == "nbytes") return integer(product(value.layout.shape) * item_bytes(value.dtype));
  if (name == "real") return array;
  if (name == "T") return call_array_method(tracer, array, "transpose", {});
  if (name == "mT") return call_array_method(tracer, array, "swapaxes", {{integer(-1), integer(-2)}, {}});
  if (name == "shape") {
    Vars extents;
    for (const Size& extent : value.layout.shape) extents.push_back(integer(extent));
    return tracer.tuple(std::move(extents));
  }
  const bool scalars_lack_it = name == "dot" && tracer.as<var::Array>(array)->is_scalar;
  if (find(name, F::method) == nullptr || scalars_lack_it) {
    throw Unsupported("the array attribute ." + name + " is not compiled");
  }
  return tracer.make(var::Method{array, name});
}

std::vector<std::string> captured_numpy_names() {
  std::vector<std::string> names;
  for (const std::span<const NumpyFunction> table : tables()) {
    for (const NumpyFunction& row : table) {
      if ((row.form & F::function) != 0) names.push_back("np." + std::string(row.name));
      if ((row.form & F::method) != 0) names.push_back("." + std::string(row.name));
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace jitscope::python
