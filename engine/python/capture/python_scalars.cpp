#include "engine/python/capture/python_scalars.h"

#include <array>

#include "engine/python/api/imports.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

using P = Primitive;

/// Null unless it is a Constant or a Number.
PyObject* present_object(Tracer& tracer, Var variable) {
  if (const auto* constant = tracer.as<var::Constant>(variable)) return constant->value.ptr();
  return tracer.as<var::Number>(variable) != nullptr ? tracer.object_of(variable).ptr() : nullptr;
}

}  // namespace

std::optional<DType> python_dtype(Tracer& tracer, Var variable) {
  if (const auto* number = tracer.as<var::Runtime>(variable)) return tracer.builder.dtype(number->id);
  PyObject* object = present_object(tracer, variable);
  if (object == nullptr) return std::nullopt;
  if (PyBool_Check(object)) return DType::boolean;
  if (PyLong_CheckExact(object)) return DType::int64;
  return PyFloat_CheckExact(object) ? std::optional(DType::float64) : std::nullopt;
}

py::object example_of(DType dtype) {
  if (dtype == DType::boolean) return py::bool_(false);
  return dtype == DType::int64 ? py::object(py::int_(0)) : py::float_(0.0);
}

std::optional<ScalarType> scalar_type_of(Tracer& tracer, Var variable) {
  if (const auto* array = tracer.as<var::Array>(variable)) {
    return array->is_scalar
               ? std::optional(ScalarType{tracer.builder.dtype(array->id), true, array->is_tensor})
               : std::nullopt;
  }
  PyObject* object = present_object(tracer, variable);
  if (const std::optional<DType> dtype = python_dtype(tracer, variable)) {
    int overflow = 0;
    if (object != nullptr && dtype == DType::int64) PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 ? std::optional(ScalarType{*dtype, false}) : std::nullopt;
  }
  if (object == nullptr || !PyArray_CheckAnyScalarExact(object)) return std::nullopt;
  const std::optional<DType> dtype =
      dtype_from_number(py::handle(object).attr("dtype").attr("num").cast<int>());
  return dtype ? std::optional(ScalarType{*dtype, true}) : std::nullopt;
}

ValueId scalar_value_of(Tracer& tracer, Var variable) {
  Builder& builder = tracer.builder;
  const std::optional<ScalarType> type = scalar_type_of(tracer, variable);
  if (!type) throw Unsupported(Why::int_too_wide);
  if (const auto* number = tracer.as<var::Runtime>(variable)) return number->id;
  if (const auto* array = tracer.as<var::Array>(variable)) {
    return builder[array->id].root == array->id ? array->id : builder.copy(array->id);
  }
  if (tracer.as<var::Number>(variable) != nullptr) return tracer.input_for(variable, type->dtype);
  std::array<uint64_t, 2> item{};
  PyArray_Pack(reinterpret_cast<PyArray_Descr*>(descriptor_of(type->dtype).ptr()), item.data(),
               present_object(tracer, variable));
  return builder.constant(Scalar::from_memory(type->dtype, item.data()));
}

Var make_scalar(Tracer& tracer, ScalarType type, ValueId value) {
  if (!type.is_numpy) return runtime(tracer, value);
  const ValueId held = tracer.builder.constant_of(value) ? tracer.builder.copy(value) : value;
  return tracer.make(var::Array{.id = held, .is_scalar = true, .is_tensor = type.is_tensor});
}

Size origin_of(Tracer& tracer, Var scalar) {
  if (!scalar->slot) return scalar->origin;
  // CPython has one object for each of these.
  constexpr int64_t lowest_shared = -5;
  constexpr int64_t highest_shared = 256;
  const auto* constant = tracer.as<var::Constant>(scalar);
  if (constant != nullptr && PyLong_CheckExact(constant->value.ptr())) {
    const Py_ssize_t number = PyNumber_AsSsize_t(constant->value.ptr(), nullptr);
    if (number >= lowest_shared && number <= highest_shared) return 0;
  }
  return scalar_type_of(tracer, scalar).value().dtype == DType::boolean ? 0 : *scalar->slot;
}

Var chosen_scalar(Tracer& tracer, ValueId value, ValueId condition, Var if_true, Var if_false) {
  Builder& builder = tracer.builder;
  Var chosen = make_scalar(tracer, scalar_type_of(tracer, if_true).value(), value);
  const Size first = origin_of(tracer, if_true);
  const Size second = origin_of(tracer, if_false);
  if (first == second) {
    chosen->origin = first;
    return chosen;
  }
  const ValueId origin =
      builder.scalar(P::select, {condition, builder.integer(first), builder.integer(second)});
  const std::optional<Scalar> known = builder.constant_of(origin);
  chosen->origin = known ? Size(known->as_integer()) : Size::symbol(origin);
  return chosen;
}

Var runtime(Tracer& tracer, ValueId value) {
  const std::optional<Scalar> known = tracer.builder.constant_of(value);
  if (!known) return tracer.make(var::Runtime{value});
  if (known->dtype == DType::boolean) return tracer.constant(py::bool_(known->as_integer() != 0));
  return tracer.constant(known->dtype == DType::int64 ? py::object(py::int_(known->as_integer()))
                                                      : py::float_(known->as_double()));
}

Var from_size(Tracer& tracer, const Size& size) {
  return size.is_constant() ? tracer.constant(py::int_(size.value()))
                            : runtime(tracer, tracer.builder.integer(size));
}

Size size_of(Tracer& tracer, Var variable, const char* role) {
  const std::optional<ScalarType> type = scalar_type_of(tracer, variable);
  const bool is_fixed = variable->slot && tracer.hints.fixes_sizes;
  if (!type || !is_integer(type->dtype) || is_fixed || tracer.as<var::Constant>(variable) != nullptr) {
    return tracer.integer_of(variable, role);
  }
  if (variable->slot) tracer.note_input_size();
  return integer_from(tracer, scalar_value_of(tracer, variable));
}

Size step_of(Tracer& tracer, Var variable, const char* role) {
  constexpr int64_t longest = int64_t{1} << 31;
  if (tracer.as<var::Number>(variable) != nullptr && python_dtype(tracer, variable) == DType::int64) {
    Var is_forward =
        tracer.compute(import_module("_operator").attr("gt"), {variable, tracer.constant(py::int_(0))});
    if (tracer.known_value(is_forward).ptr() != Py_True) tracer.pin(variable);
  }
  Size step = size_of(tracer, variable, role);
  if (step.is_constant()) return step;
  Builder& builder = tracer.builder;
  if (builder.bounds(step).low < 0 && variable->slot && tracer.as<var::Array>(variable) != nullptr) {
    return tracer.integer_of(variable, role);
  }
  const ValueId is_positive = builder.compare(P::less, 0, step);
  builder.check(builder.scalar(P::bit_and, {is_positive, builder.compare(P::less, step, longest)}),
                Why::step_not_positive);
  return builder.assume(step, {1, longest});
}

ValueId float_of(Tracer& tracer, Var variable) {
  if (tracer.as<var::Number>(variable) != nullptr) return tracer.input_for(variable, DType::float64);
  if (const auto* constant = tracer.as<var::Constant>(variable)) {
    return tracer.builder.number(DType::float64, py::float_(constant->value));
  }
  return tracer.builder.cast(scalar_value_of(tracer, variable), DType::float64);
}

Size integer_from(Tracer& tracer, ValueId value) {
  Builder& builder = tracer.builder;
  const DType own = builder.dtype(value);
  if (own == DType::int64) return builder.size_of(value);
  tracer.begin_op("");
  if (is_float(own)) {
    value = builder.cast(value, DType::float64);
    const ValueId size = builder.map(P::absolute, {value});
    builder.check(builder.map(P::less, {size, builder.number(DType::float64, 0x1p63)}),
                  Why::float_too_large_for_int);
  }
  const ValueId converted = builder.cast(value, DType::int64);
  if (own == DType::uint64) {
    builder.check(builder.compare(P::less_equal, 0, Size::symbol(converted)), Why::int_too_wide);
  } else if (!is_float(own)) {
    builder.set_bounds(converted, {Scalar::lowest(own).as_double(), Scalar::highest(own).as_double()});
  }
  return Size::symbol(converted);
}

ValueId checked_cast(Tracer& tracer, ValueId value, DType dtype) {
  Builder& builder = tracer.builder;
  if (!is_integer(dtype) || builder.dtype(value) == dtype) return builder.cast(value, dtype);
  if (info(builder.dtype(value)).kind == 'c') throw Unsupported(Why::complex_as_integer);
  const Site site = builder.site();
  const Size whole = integer_from(tracer, value);
  const Reason failure(Why::number_does_not_fit, name_of(dtype));
  builder.check(builder.compare(P::less_equal, Scalar::lowest(dtype).as_integer(), whole), failure);
  if (dtype != DType::uint64) {
    builder.check(builder.compare(P::less_equal, whole, Scalar::highest(dtype).as_integer()), failure);
  }
  builder.begin_site(site);
  return builder.cast(builder.integer(whole), dtype);
}

}  // namespace jitscope::python
