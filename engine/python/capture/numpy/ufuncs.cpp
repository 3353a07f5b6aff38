#include "engine/python/capture/numpy/ufuncs.h"

#include <algorithm>
#include <array>

#include "engine/ops/products.h"
#include "engine/ops/ufuncs.h"
#include "engine/python/api/numpy_habits.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/constant_folding.h"
#include "engine/python/capture/numpy/parameters.h"
#include "engine/python/capture/numpy/reductions.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

constexpr std::array<std::string_view, 6> comparisons{"equal",      "not_equal", "less",
                                                      "less_equal", "greater",   "greater_equal"};

bool is_comparison(std::string_view ufunc) {
  return std::ranges::find(comparisons, ufunc) != comparisons.end();
}

const PyUFuncObject& raw_ufunc(const py::object& ufunc) {
  return *reinterpret_cast<PyUFuncObject*>(ufunc.ptr());
}

/// The operands as graph values, and the dtypes of the loop that NumPy picks for them, outputs included.
struct Resolved {
  Values inputs;
  std::vector<DType> dtypes;
  std::vector<int> type_numbers;
};

/// The loops that compare int64 with uint64 take them as long long, which is another dtype of the same size.
DType dtype_in_loop(py::handle descriptor, int type_number) {
  if (type_number == NPY_LONGLONG) return DType::int64;
  return type_number == NPY_ULONGLONG ? DType::uint64 : dtype_of_descriptor(descriptor);
}

/// `dtype=` fixes the outputs, and leaves the inputs to promotion.
py::dict signature_of(const PyUFuncObject& ufunc, std::optional<DType> dtype) {
  py::dict keywords;
  if (!dtype) return keywords;
  py::list signature;
  for (int position = 0; position < ufunc.nargs; ++position) {
    signature.append(position < ufunc.nin ? py::object(py::none()) : descriptor_of(*dtype));
  }
  keywords["signature"] = py::tuple(signature);
  return keywords;
}

Resolved resolve(Tracer& tracer, const py::object& ufunc, const UfuncArguments& arguments,
                 std::optional<ValueId> out) {
  const Vars& inputs = arguments.inputs;
  const Builder& builder = tracer.builder;
  Resolved resolved;
  std::vector<py::object> weak;
  py::list given;
  for (Var input : inputs) {
    // With nothing to take a dtype from, a lone Python number counts as an array.
    const py::object& scalar =
        weak.emplace_back(inputs.size() > 1 ? weak_scalar(tracer, input) : py::object());
    resolved.inputs.push_back(scalar ? 0 : to_array(tracer, input));
    given.append(scalar ? py::type::of(scalar) : descriptor_of(builder.dtype(resolved.inputs.back())));
  }
  if (is_comparison(raw_ufunc(ufunc).name)) {
    // NumPy has a special loop for a Python int beyond the other operand's range; converting it will refuse
    // that.
    for (const size_t side : {0, 1}) {
      const bool meets_integers = !weak[1 - side] && is_integer(builder.dtype(resolved.inputs[1 - side]));
      if (weak[side] && PyLong_CheckExact(weak[side].ptr()) && meets_integers) given[side] = given[1 - side];
    }
  }
  for (int output = 0; output < raw_ufunc(ufunc).nout; ++output) {
    given.append(out ? descriptor_of(builder.dtype(*out)) : py::none());
  }

  for (const py::handle dtype :
       ufunc.attr("resolve_dtypes")(py::tuple(given), **signature_of(raw_ufunc(ufunc), arguments.dtype))) {
    resolved.type_numbers.push_back(dtype.attr("num").cast<int>());
    resolved.dtypes.push_back(dtype_in_loop(dtype, resolved.type_numbers.back()));
  }
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (!weak[position]) continue;
    // A logical ufunc takes an int through int64, which overflows, and not straight to bool.
    if (resolved.dtypes[position] == DType::boolean) to_array(tracer, inputs[position]);
    resolved.inputs[position] = to_array(tracer, inputs[position], resolved.dtypes[position]);
  }
  return resolved;
}

/// Scalar arithmetic handles a pair only if one operand already has the dtype of the result.
bool uses_scalar_math(Tracer& tracer, const Vars& inputs, const Resolved& resolved) {
  std::vector<DType> strong;
  bool has_weak_fraction = false;
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (const py::object weak = weak_scalar(tracer, inputs[position])) {
      has_weak_fraction = has_weak_fraction || !PyLong_CheckExact(weak.ptr());
    } else if (!python_dtype(tracer, inputs[position])) {
      strong.push_back(tracer.builder.dtype(resolved.inputs[position]));
    }
  }
  // A NumPy bool has no arithmetic of its own, and goes to the ufunc before the other operand is asked.
  if (strong.empty() || strong.front() == DType::boolean) return false;
  const DType common = promoted(strong.front(), strong.back());
  const DType computed_in = is_integer(common) && !has_weak_fraction ? common : resolved.dtypes[0];
  return std::ranges::find(strong, computed_in) != strong.end();
}

/// A float64 scalar is also a Python float, so Python's complex answers first, by its own rules.
bool is_python_complex_arithmetic(Tracer& tracer, const Vars& inputs, const Resolved& resolved) {
  const py::object left = weak_scalar(tracer, inputs[0]);
  return inputs.size() == 2 && left && PyComplex_CheckExact(left.ptr()) && !weak_scalar(tracer, inputs[1]) &&
         tracer.builder.dtype(resolved.inputs[1]) == DType::float64;
}

bool goes_straight_to_loop(Tracer& tracer, const UfuncArguments& arguments, const Resolved& resolved) {
  const auto* array = tracer.as<var::Array>(arguments.inputs[0]);
  return calls_loops_straight_on_scalars() && resolved.dtypes.size() == 2 && arguments.out == nullptr &&
         !arguments.dtype && (array == nullptr || array->is_scalar) &&
         tracer.builder.rank(resolved.inputs[0]) == 0 &&
         tracer.builder.dtype(resolved.inputs[0]) == resolved.dtypes[1];
}

/// BLAS rounds otherwise for a result in another order, and NumPy may not call it at all.
void require_usual_product_destination(const Builder& builder, ValueId out) {
  const Layout& layout = builder.layout(out);
  const size_t core = std::min<size_t>(layout.rank(), 2);
  Axes last = c_order(core);
  for (size_t& axis : last) axis += layout.rank() - core;
  if (builder.math == Math::exact && is_inexact(builder.dtype(out)) &&
      !is_dense(permuted(layout, last), item_bytes(builder.dtype(out)), c_order(core))) {
    throw Unsupported(Why::matmul_out_order);
  }
}

Vars compute(Tracer& tracer, const py::object& ufunc, const UfuncArguments& arguments,
             std::optional<ValueId> out) {
  const PyUFuncObject& raw = raw_ufunc(ufunc);
  const std::string name = raw.name;
  // Which code a power gets depends on its exponent.
  if (name == "power") tracer.pin(arguments.inputs[1]);
  if (name == "power" && tracer.as<var::Complex>(arguments.inputs[1]) != nullptr) {
    throw Unsupported(Why::python_complex);
  }
  tracer.begin_op(arguments.site_name != nullptr ? arguments.site_name : name);
  const Resolved resolved = resolve(tracer, ufunc, arguments, out);
  LibraryFunction loop = find_loop(raw, resolved.type_numbers);
  if (raw.core_enabled != 0) {
    if (name != "matmul" || loop.loop == nullptr) {
      throw Unsupported(Why::call, "numpy." + name);
    }
    if (out) require_usual_product_destination(tracer.builder, *out);
    return {tracer.array_or_scalar(ops::matmul(tracer.builder, matmul_loop(resolved.dtypes[0]),
                                               resolved.inputs[0], resolved.inputs[1], resolved.dtypes[0]))};
  }

  if (arguments.on_scalars && is_python_complex_arithmetic(tracer, arguments.inputs, resolved)) {
    throw Unsupported(Why::complex_with_scalar);
  }
  const bool on_scalars = arguments.on_scalars && uses_scalar_math(tracer, arguments.inputs, resolved);
  if (on_scalars && name == "remainder" && resolved.dtypes[0] == DType::float16) {
    throw Unsupported(Why::remainder_of_float16);
  }
  // Comparisons of scalars never warn.
  if (on_scalars) tracer.builder.begin_step(is_comparison(name) ? "" : "scalar " + name);
  const std::vector input_dtypes(resolved.dtypes.begin(), resolved.dtypes.begin() + raw.nin);
  if (goes_straight_to_loop(tracer, arguments, resolved)) loop.lone_operands = 0b11;
  const bool is_usual = !is_complex(resolved.dtypes[0]) || has_usual_complex_loops();
  Vars results;
  for (int position = 0; position < raw.nout; ++position) {
    loop.kept_output = static_cast<uint8_t>(position);
    const DType output = resolved.dtypes[raw.nin + position];
    results.push_back(tracer.array_or_scalar(
        ops::apply_ufunc(tracer.builder, {name, resolved.inputs, input_dtypes, output, loop, on_scalars, out,
                                          is_usual, loops_have_lone_shortcuts()})));
  }
  return results;
}

Var ufunc_outer(Tracer& tracer, const py::object& ufunc, Parameters& parameters) {
  Builder& builder = tracer.builder;
  const ValueId left = to_array(tracer, parameters.required("A"));
  const ValueId right = to_array(tracer, parameters.required("B"));
  Layout spread = builder.layout(left);
  for (size_t axis = 0; axis < builder.rank(right); ++axis) spread = with_new_axis(spread, spread.rank());
  return apply_ufunc(tracer, ufunc,
                     {.inputs = {tracer.array(builder.view(left, spread)), tracer.array(right)}});
}

}  // namespace

Var apply_ufunc(Tracer& tracer, const py::object& ufunc, const UfuncArguments& arguments) {
  if (arguments.out == nullptr) {
    Vars results = compute(tracer, ufunc, arguments, std::nullopt);
    return results.size() == 1 ? results[0] : tracer.tuple(std::move(results));
  }
  const auto* out = tracer.as<var::Array>(arguments.out);
  if (out == nullptr || out->is_scalar || raw_ufunc(ufunc).nout != 1) {
    throw Unsupported(Why::out_argument);
  }
  require_writeable(tracer, out->id);
  const ValueId result = tracer.as<var::Array>(compute(tracer, ufunc, arguments, out->id)[0])->id;
  if (raw_ufunc(ufunc).core_enabled != 0 && tracer.builder.shape(result) != tracer.builder.shape(out->id)) {
    throw Unsupported(Why::matmul_out_shape);
  }
  tracer.builder.store(out->id, result);
  return arguments.out;
}

Var with_ufunc(Tracer& tracer, const char* name, const UfuncArguments& arguments) {
  return apply_ufunc(tracer, numpy().core.attr(name), arguments);
}

LibraryFunction find_loop(const PyUFuncObject& ufunc, const std::vector<int>& type_numbers) {
  for (int loop = 0; loop < ufunc.ntypes; ++loop) {
    const char* types = ufunc.types + static_cast<ptrdiff_t>(loop) * ufunc.nargs;
    if (!std::equal(type_numbers.begin(), type_numbers.end(), types)) continue;
    return {.loop = ufunc.functions[loop],
            .data = ufunc.data == nullptr ? nullptr : ufunc.data[loop],
            .outputs = static_cast<uint8_t>(ufunc.nout)};
  }
  return {};
}

LibraryFunction matmul_loop(DType dtype) {
  LibraryFunction loop =
      find_loop(raw_ufunc(numpy().core.attr("matmul")), std::vector(3, type_number_of(dtype)));
  if (dtype == DType::float32 || dtype == DType::float64) {
    loop.dot = PyDataType_GetArrFuncs(reinterpret_cast<PyArray_Descr*>(descriptor_of(dtype).ptr()))->dotfunc;
  }
  return loop;
}

Var call_ufunc(Tracer& tracer, const py::object& ufunc, const Arguments& arguments) {
  const std::string name = library_name(ufunc);
  const auto is_constant = [&](Var each) { return tracer.as<var::Constant>(each) != nullptr; };
  if (arguments.keywords.empty() && std::ranges::all_of(arguments.positional, is_constant)) {
    return call_on_values(tracer, ufunc, arguments, name);
  }

  const auto inputs = static_cast<ptrdiff_t>(raw_ufunc(ufunc).nin);
  if (std::ssize(arguments.positional) < inputs) throw Unsupported(Why::too_few_arguments, name);
  const std::string_view own_name = raw_ufunc(ufunc).name;
  if (std::ssize(arguments.positional) > inputs && (own_name == "maximum" || own_name == "minimum") &&
      extremes_warn_of_unnamed_out()) {
    throw Unsupported(Why::positional_out, name);
  }
  const ops::Traits traits = ops::traits_of_ufunc(raw_ufunc(ufunc).name, inputs);
  return capture_op(tracer, {traits}, arguments, [&](const Arguments& cast) {
    const auto first_other = cast.positional.begin() + inputs;
    Parameters parameters(tracer, name, "out * dtype", {{first_other, cast.positional.end()}, cast.keywords});
    Var out = parameters.optional("out");
    const std::optional<DType> dtype = parameters.dtype();
    parameters.refuse_unread();
    return apply_ufunc(tracer, ufunc,
                       {.inputs = {cast.positional.begin(), first_other}, .out = out, .dtype = dtype});
  });
}

Var call_ufunc_method(Tracer& tracer, const py::object& ufunc, const std::string& method,
                      const Arguments& arguments) {
  const std::string name = library_name(ufunc) + "." + method;
  const std::string_view ufunc_name = raw_ufunc(ufunc).name;
  const bool is_logical = ufunc_name == "logical_and" || ufunc_name == "logical_or";
  const Reduction of_truths = ufunc_name == "logical_or" ? Reduction::sum : Reduction::product;
  const std::optional<Reduction> reduction = is_logical ? of_truths : ops::reduction_of(ufunc_name);
  const bool is_outer = method == "outer";
  if (is_outer ? raw_ufunc(ufunc).nin != 2 || raw_ufunc(ufunc).core_enabled != 0 : !reduction) {
    throw Unsupported(Why::call, name);
  }
  return capture_op(
      tracer, {ops::traits_of_ufunc(ufunc_name, 2, method)}, arguments, [&](const Arguments& cast) {
        Parameters parameters(tracer, name, is_outer ? "A B /" : "a / axis dtype out keepdims initial where",
                              cast);
        tracer.begin_op(method);
        const auto reduce = is_logical ? reduce_with_logical_ufunc : reduce_with_ufunc;
        Var result =
            is_outer ? ufunc_outer(tracer, ufunc, parameters) : reduce(tracer, reduction.value(), parameters);
        parameters.refuse_unread();
        return result;
      });
}

}  // namespace jitscope::python
