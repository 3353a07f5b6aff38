#include "engine/python/capture/numpy/values.h"

#include <algorithm>
#include <array>

#include "engine/ops/arrangement.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

DType natural_dtype(Tracer& tracer, Var variable, const py::object& value) {
  PyObject* raw = value.ptr();
  if (PyBool_Check(raw)) return DType::boolean;
  if (PyLong_CheckExact(raw)) return DType::int64;
  if (PyFloat_CheckExact(raw)) return DType::float64;
  if (PyComplex_CheckExact(raw)) return DType::complex128;
  if (!PyArray_IsScalar(raw, Generic)) refuse_operand(tracer, variable);
  return dtype_of_descriptor(py::object(value.attr("dtype")));
}

/// Converts a Python number or a constant as assigning it to an item would, and so refuses what does not fit.
ValueId number_as(Tracer& tracer, Var variable, DType dtype) {
  Builder& builder = tracer.builder;
  const auto* parts = tracer.as<var::Complex>(variable);
  if (const auto* number = tracer.as<var::Runtime>(variable); number != nullptr || parts != nullptr) {
    const ValueId value =
        parts != nullptr
            ? builder.map(Primitive::make_complex,
                          {float_of(tracer, parts->real), float_of(tracer, parts->imaginary)})
            : builder.cast(number->id, is_inexact(dtype) ? DType::float64 : builder.dtype(number->id));
    const Site site = builder.site();
    builder.begin_step("cast");
    const ValueId converted = builder.copy(checked_cast(tracer, value, dtype));
    builder.begin_site(site);
    return converted;
  }
  if (tracer.as<var::Number>(variable) != nullptr &&
      (is_inexact(dtype) || (is_integer(dtype) && PyLong_CheckExact(tracer.object_of(variable).ptr())))) {
    return tracer.input_for(variable, dtype);
  }
  std::array<uint64_t, 2> item{};
  if (PyArray_Pack(reinterpret_cast<PyArray_Descr*>(descriptor_of(dtype).ptr()), item.data(),
                   tracer.known_value(variable).ptr()) < 0) {
    throw py::error_already_set();
  }
  return tracer.builder.constant(Scalar::from_memory(dtype, item.data()));
}

struct Nested {
  Sizes shape;
  std::optional<DType> dtype;
};

Nested measure(Tracer& tracer, Var variable, size_t depth) {
  if (const py::object number = weak_scalar(tracer, variable)) {
    return {{}, natural_dtype(tracer, variable, number)};
  }
  if (tracer.as<var::Runtime>(variable) != nullptr) return {{}, DType::boolean};
  if (const auto* array = tracer.as<var::Array>(variable)) {
    return {tracer.builder.shape(array->id), tracer.builder.dtype(array->id)};
  }
  if (const auto* constant = tracer.as<var::Constant>(variable)) {
    return {{}, natural_dtype(tracer, variable, constant->value)};
  }
  const auto* sequence = tracer.as<var::Sequence>(variable);
  if (sequence == nullptr || depth == NPY_MAXDIMS) refuse_operand(tracer, variable);
  Nested whole;
  for (size_t position = 0; position < sequence->items.size(); ++position) {
    const Nested part = measure(tracer, sequence->items[position], depth + 1);
    if (position > 0 && part.shape != whole.shape) throw Unsupported(Why::ragged_list);
    whole.shape = part.shape;
    if (part.dtype) whole.dtype = promoted(whole.dtype.value_or(*part.dtype), *part.dtype);
  }
  whole.shape.insert(whole.shape.begin(), std::ssize(sequence->items));
  return whole;
}

void fill_from(Tracer& tracer, ValueId destination, Var variable) {
  const auto* sequence = tracer.as<var::Sequence>(variable);
  if (sequence == nullptr) {
    assign(tracer, destination, variable);
    return;
  }
  for (size_t position = 0; position < sequence->items.size(); ++position) {
    const Layout row =
        without_axis(sliced(tracer.builder.layout(destination), 0, static_cast<int64_t>(position), 1), 0);
    fill_from(tracer, tracer.builder.view(destination, row), sequence->items[position]);
  }
}

}  // namespace

void refuse_operand(Tracer& tracer, Var variable) {
  if (variable->slot && PyArray_CheckExact(tracer.object_of(variable).ptr())) {
    dtype_of_descriptor(reinterpret_cast<PyObject*>(PyArray_DESCR(as_array(tracer.object_of(variable)))));
    throw Unsupported(Why::unaligned, tracer.label_of(variable));
  }
  if (!variable->slot) throw Unsupported(Why::operand);
  const char* type = Py_TYPE(tracer.object_of(variable).ptr())->tp_name;
  // A value on the stack has only a number, which means nothing to a reader.
  if (tracer.label_of(variable).starts_with('(')) throw Unsupported(Why::unnamed_operand, type);
  throw Unsupported(Why::named_operand, tracer.label_of(variable), type);
}

ValueId to_array(Tracer& tracer, Var variable, std::optional<DType> dtype) {
  Builder& builder = tracer.builder;
  if (const auto* array = tracer.as<var::Array>(variable)) {
    // As in an assignment, NumPy checks the range of a scalar that it makes an integer.
    if (array->is_scalar && dtype && is_integer(*dtype) &&
        promoted(builder.dtype(array->id), *dtype) != *dtype) {
      return builder.copy(checked_cast(tracer, scalar_value_of(tracer, variable), *dtype));
    }
    return dtype ? builder.cast(array->id, *dtype) : array->id;
  }
  if (const std::optional<ValueId> rows = dtype ? std::nullopt : array_from_rows(tracer, variable)) {
    return *rows;
  }
  if (const std::optional<ValueId> items = dtype.value_or(DType::float64) == DType::float64
                                               ? array_from_list(tracer, variable)
                                               : std::nullopt) {
    return dtype ? builder.cast(*items, *dtype) : *items;
  }
  const Nested nested = measure(tracer, variable, 0);
  const DType chosen = dtype.value_or(nested.dtype.value_or(DType::float64));
  if (discards_imaginary(nested.dtype.value_or(chosen), chosen)) {
    throw Unsupported(Why::complex_to_real);
  }
  if (tracer.as<var::Sequence>(variable) == nullptr) return number_as(tracer, variable, chosen);
  const ValueId result = builder.allocate(chosen, nested.shape, c_order(nested.shape.size()));
  fill_from(tracer, result, variable);
  return result;
}

ValueId to_stored_array(Tracer& tracer, Var variable, DType dtype) {
  const auto* array = tracer.as<var::Array>(variable);
  const bool has_axes = array != nullptr && tracer.builder.rank(array->id) > 0;
  return has_axes ? array->id : to_array(tracer, variable, dtype);
}

ValueId to_viewable_array(Tracer& tracer, Var variable) {
  const auto* array = tracer.as<var::Array>(variable);
  if (array != nullptr ? array->is_scalar
                       : tracer.as<var::Constant>(variable) != nullptr || python_dtype(tracer, variable)) {
    throw Unsupported(Why::scalar_as_array);
  }
  return to_array(tracer, variable);
}

Var strong(Tracer& tracer, Var variable) { return tracer.array(to_array(tracer, variable)); }

py::object weak_scalar(Tracer& tracer, Var variable) {
  if (tracer.as<var::Complex>(variable) != nullptr) return owned(PyComplex_FromDoubles(0, 0));
  if (const auto* number = tracer.as<var::Runtime>(variable)) {
    const DType dtype = tracer.builder.dtype(number->id);
    return dtype == DType::boolean ? py::object() : example_of(dtype);
  }
  if (tracer.as<var::Number>(variable) != nullptr) {
    return py::reinterpret_borrow<py::object>(tracer.object_of(variable));
  }
  const auto* constant = tracer.as<var::Constant>(variable);
  const bool is_weak = constant != nullptr && (PyLong_CheckExact(constant->value.ptr()) ||
                                               PyFloat_CheckExact(constant->value.ptr()) ||
                                               PyComplex_CheckExact(constant->value.ptr()));
  return is_weak ? constant->value : py::object();
}

DType promoted(DType left, DType right) {
  const auto raw = [](const py::object& descriptor) {
    return reinterpret_cast<PyArray_Descr*>(descriptor.ptr());
  };
  return dtype_of_descriptor(owned(reinterpret_cast<PyObject*>(
      PyArray_PromoteTypes(raw(descriptor_of(left)), raw(descriptor_of(right))))));
}

DType common_dtype(Tracer& tracer, const Vars& variables) {
  py::list kinds;
  for (Var variable : variables) {
    const py::object weak = weak_scalar(tracer, variable);
    kinds.append(weak ? weak : descriptor_of(measure(tracer, variable, 0).dtype.value_or(DType::float64)));
  }
  return dtype_of_descriptor(numpy().core.attr("result_type")(*kinds));
}

ValueId without_ownership(Builder& builder, ValueId array) {
  return builder.rank(array) == 0 ? array : builder.view(array, builder.layout(array));
}

ValueId read_only_view(Tracer& tracer, ValueId array, Layout layout) {
  const ValueId view = tracer.builder.view(array, std::move(layout));
  tracer.builder.make_read_only(view);
  return view;
}

void require_writeable(Tracer& tracer, ValueId array) {
  if (tracer.builder[array].is_read_only) throw Unsupported(Why::read_only_view);
  const Value& root = tracer.builder[tracer.builder[array].root];
  prepare_write(tracer, root.root);
  const auto input = tracer.inputs().find(root.root);
  if (input == tracer.inputs().end()) return;
  const std::string label = tracer.label_of(input->second);
  if (!tracer.observe({.kind = Guard::Kind::is_writeable, .subject = input->second})) {
    throw Unsupported(Why::read_only, label);
  }
  // An array with a layout class can overlap itself only by broadcasting.
  const bool may_overlap = tracer.options.single_op ? std::ranges::count(root.layout.strides, Size(0)) >
                                                          std::ranges::count(root.layout.shape, Size(1))
                                                    : may_overlap_itself(root.layout, item_bytes(root.dtype));
  if (may_overlap) throw Unsupported(Why::overlaps_itself, label);
}

void assign(Tracer& tracer, ValueId destination, Var value) {
  require_writeable(tracer, destination);
  // An array that fills nothing is never cast, and so cannot warn.
  const auto* array = tracer.as<var::Array>(value);
  if (array != nullptr && !array->is_scalar && tracer.builder.rank(array->id) == 0 &&
      tracer.builder.dtype(array->id) != tracer.builder.dtype(destination)) {
    tracer.builder.check(
        tracer.builder.compare(Primitive::less, 0, product(tracer.builder.shape(destination))),
        Why::turns_out_empty);
  }
  const ValueId source = to_stored_array(tracer, value, tracer.builder.dtype(destination));
  const bool is_nested_deeper = tracer.builder.rank(source) > tracer.builder.rank(destination);
  if (is_nested_deeper &&
      (tracer.as<var::Array>(value) == nullptr || tracer.builder.rank(destination) == 0)) {
    throw Unsupported(Why::sequence_into_item);
  }
  ops::assign(tracer.builder, destination, source);
}

Var python_number(Tracer& tracer, ValueId array) {
  Builder& builder = tracer.builder;
  tracer.begin_op("");
  const ValueId item = builder.copy(array);
  if (is_integer(builder.dtype(item))) return from_size(tracer, integer_from(tracer, item));
  return runtime(tracer, builder.dtype(item) == DType::boolean ? item : builder.cast(item, DType::float64));
}

DType to_dtype(Tracer& tracer, Var variable) {
  PyArray_Descr* descriptor = nullptr;
  if (PyArray_DescrConverter(tracer.value_of(variable, "a dtype").ptr(), &descriptor) == 0) {
    throw py::error_already_set();
  }
  return dtype_of_descriptor(owned(reinterpret_cast<PyObject*>(descriptor)));
}

std::vector<int64_t> to_integers(Tracer& tracer, Var variable, const char* role) {
  const auto* sequence = tracer.as<var::Sequence>(variable);
  std::vector<int64_t> integers;
  for (Var item : sequence != nullptr ? sequence->items : Vars{variable}) {
    integers.push_back(tracer.integer_of(item, role));
  }
  if (integers.size() > NPY_MAXDIMS) throw Unsupported(Why::too_many_axes);
  return integers;
}

Sizes to_sizes(Tracer& tracer, Var variable, const char* role) {
  const auto* sequence = tracer.as<var::Sequence>(variable);
  Sizes sizes;
  for (Var item : sequence != nullptr ? sequence->items : Vars{variable}) {
    sizes.push_back(size_of(tracer, item, role));
  }
  if (sizes.size() > NPY_MAXDIMS) throw Unsupported(Why::too_many_axes);
  return sizes;
}

size_t normalised_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) {
    throw Unsupported(Why::axis_out_of_range, axis);
  }
  return axis < 0 ? axis + count : axis;
}

Axes to_axes(Tracer& tracer, Var variable, size_t rank) {
  Axes axes;
  for (const int64_t given : to_integers(tracer, variable, "an axis")) {
    const size_t axis = normalised_axis(given, rank);
    if (std::ranges::find(axes, axis) != axes.end()) throw Unsupported(Why::axis_twice);
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace jitscope::python
