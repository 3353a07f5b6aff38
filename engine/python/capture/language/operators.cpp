#include "engine/python/capture/language/operators.h"

#include <algorithm>
#include <array>

#include "engine/python/api/imports.h"
#include "engine/python/api/numpy_release.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/objects.h"
#include "engine/python/capture/language/sequence_order.h"
#include "engine/python/capture/language/sparse_arrays.h"
#include "engine/python/capture/numpy/tensors.h"
#include "engine/python/capture/numpy/ufuncs.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_arithmetic.h"
#include "engine/python/capture/python_complex.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// In the order of Operator.
constexpr auto operators = std::to_array<OperatorInfo>({
    {"add", "add"},
    {"sub", "subtract"},
    {"mul", "multiply"},
    {"truediv", "divide"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "power"},
    {"matmul", "matmul"},
    {"lshift", "left_shift"},
    {"rshift", "right_shift"},
    {"and_", "bitwise_and"},
    {"or_", "bitwise_or"},
    {"xor", "bitwise_xor"},
    {"lt", "less"},
    {"le", "less_equal"},
    {"eq", "equal"},
    {"ne", "not_equal"},
    {"gt", "greater"},
    {"ge", "greater_equal"},
    {"neg", "negative"},
    {"pos", "positive"},
    {"invert", "invert"},
    {"abs", "absolute"},
});
static_assert(operators.size() == static_cast<size_t>(Operator::absolute) + 1);

bool is_true_array(Tracer& tracer, Var variable) {
  const auto* array = tracer.as<var::Array>(variable);
  return array != nullptr && !array->is_scalar;
}

/// `array ** constant` takes shortcuts that show in the sign of a zero and in the name of a warning.
const char* power_shortcut(Tracer& tracer, Var base, Var exponent) {
  tracer.pin(exponent);
  if (!is_true_array(tracer, base)) return nullptr;
  if (tracer.as<var::Runtime>(exponent) != nullptr) {
    throw NeedsConstant(Why::power_by_exponent);
  }
  const auto* constant = tracer.as<var::Constant>(exponent);
  if (power_inspects_any_scalar() && !weak_scalar(tracer, exponent) &&
      tracer.builder.rank(to_array(tracer, exponent)) == 0) {
    throw Unsupported(Why::power_dtype_by_value);
  }
  if (constant == nullptr) return nullptr;
  const DType dtype = tracer.builder.dtype(tracer.as<var::Array>(base)->id);
  if (dtype == DType::boolean) {
    throw Unsupported(Why::power_of_bools);
  }
  PyObject* value = constant->value.ptr();
  if (is_same_value(value, py::int_(2).ptr())) return "square";
  if (!is_inexact(dtype)) return nullptr;
  const auto is_float_too = [&](double exact) {
    return power_inspects_any_scalar() && is_same_value(value, py::float_(exact).ptr());
  };
  if (is_float_too(2)) return "square";
  if (power_inspects_any_scalar() && (is_same_value(value, py::int_(1).ptr()) || is_float_too(1))) {
    return "positive";
  }
  if (is_same_value(value, py::int_(-1).ptr()) || is_float_too(-1)) return "reciprocal";
  return is_same_value(value, py::float_(0.5).ptr()) ? "sqrt" : nullptr;
}

Var on_arrays(Tracer& tracer, Operator op, const Vars& operands, bool in_place) {
  UfuncArguments arguments{.inputs = operands, .on_scalars = std::ranges::none_of(operands, [&](Var each) {
                                                 return is_true_array(tracer, each);
                                               })};
  const bool with_scalar = arguments.on_scalars;
  for (Var operand : operands) {
    if (tracer.as<var::Sequence>(operand) == nullptr && !is_open_sequence(tracer, operand)) continue;
    // A list times a NumPy integer repeats, and `list += array` extends.
    const bool is_arithmetic = op == Operator::add || op == Operator::subtract || op == Operator::divide;
    if ((with_scalar && !is_arithmetic) || (in_place && operand == operands[0])) {
      throw Unsupported(Why::sequence_operator);
    }
    arguments.on_scalars = false;
  }
  if (in_place && is_true_array(tracer, operands[0])) arguments.out = operands[0];
  const char* name = info_of(op).ufunc;
  if (const char* shortcut =
          op == Operator::power ? power_shortcut(tracer, operands[0], operands[1]) : nullptr) {
    name = shortcut;
    arguments.inputs.pop_back();
  }
  return apply_ufunc(tracer, numpy().core.attr(name), arguments);
}

/// Null unless it joins or repeats sequences.
Var on_sequences(Tracer& tracer, Operator op, Var left, Var right, bool in_place) {
  if (op == Operator::multiply && tracer.as<var::Sequence>(left) == nullptr) {
    std::swap(left, right);
    in_place = false;
  }
  const auto* first = tracer.as<var::Sequence>(left);
  if (first == nullptr || (op != Operator::add && op != Operator::multiply)) return nullptr;
  Vars items;
  if (op == Operator::add) {
    const auto* second = tracer.as<var::Sequence>(right);
    if (second == nullptr || (second->is_list != first->is_list && !(in_place && first->is_list))) {
      throw Unsupported(Why::sequence_added);
    }
    items = first->items;
    items.insert(items.end(), second->items.begin(), second->items.end());
  } else {
    if (tracer.as<var::Runtime>(right) != nullptr) tracer.value_of(right, "a count");
    tracer.pin(right);
    const auto* count = tracer.as<var::Constant>(right);
    if (count == nullptr || !PyLong_CheckExact(count->value.ptr())) {
      throw Unsupported(Why::sequence_multiplied);
    }
    const int64_t times = std::min(tracer.integer_of(right, "a count"), Tracer::most_container_items + 1);
    for (int64_t round = 0; round < times; ++round) {
      items.insert(items.end(), first->items.begin(), first->items.end());
    }
  }
  if (std::ssize(items) > Tracer::most_container_items) {
    throw Unsupported(Why::sequence_too_long);
  }
  if (!in_place || !first->is_list) return tracer.make(var::Sequence{std::move(items), first->is_list});
  own_list(tracer, left) = std::move(items);
  return left;
}

bool mixes_number_with_numpy_scalar(Tracer& tracer, const Vars& operands) {
  const auto is_number = [&](Var each) {
    return tracer.as<var::Number>(each) != nullptr || tracer.as<var::Runtime>(each) != nullptr;
  };
  const auto is_numpy_scalar = [&](Var each) {
    const auto* constant = tracer.as<var::Constant>(each);
    return constant != nullptr && PyArray_IsScalar(constant->value.ptr(), Number);
  };
  return std::ranges::any_of(operands, is_number) && std::ranges::any_of(operands, is_numpy_scalar);
}

bool is_singleton(const py::object& value) {
  PyObject* raw = value.ptr();
  return raw == Py_None || raw == Py_Ellipsis || PyBool_Check(raw) || PyCallable_Check(raw) != 0;
}

}  // namespace

const OperatorInfo& info_of(Operator op) { return operators[static_cast<size_t>(op)]; }

bool is_unary(Operator op) { return op >= Operator::negative; }

Var operate(Tracer& tracer, Operator op, const Vars& operands, bool in_place) {
  if (Var result = operate_on_objects(tracer, op, operands, in_place)) return result;
  if (Var result = operate_on_complex(tracer, op, operands)) return result;
  if (Var result = compare_sequences(tracer, op, operands)) return result;
  bool has_array = false;
  for (Var operand : operands) has_array = tracer.as<var::Array>(operand) != nullptr || has_array;
  if (std::ranges::any_of(operands, [&](Var each) { return tracer.as<var::Sparse>(each) != nullptr; })) {
    return operate_on_sparse(tracer, op, operands, in_place);
  }
  if (has_array || mixes_number_with_numpy_scalar(tracer, operands)) {
    return capture_op(
        tracer, {.traits = ops::traits_of_ufunc(info_of(op).ufunc, operands.size()), .in_place = in_place},
        {operands, {}},
        [&](const Arguments& cast) { return on_arrays(tracer, op, cast.positional, in_place); });
  }
  if (Var joined = is_unary(op) ? nullptr : on_sequences(tracer, op, operands[0], operands[1], in_place)) {
    return joined;
  }

  if (Var computed = operate_at_run_time(tracer, op, operands)) return computed;
  for (Var operand : operands) {
    if (tracer.as<var::Set>(operand) != nullptr && op != Operator::equal && op != Operator::not_equal) {
      throw Unsupported(Why::set_operator);
    }
  }
  // What is left is immutable, so the in-place form is the plain one.
  const py::object function = import_module("_operator").attr(info_of(op).function);
  if (Var computed = tracer.compute(function, operands)) return computed;
  py::list values;
  for (Var operand : operands) {
    const py::object value = tracer.known_value(operand);
    if (!value && tracer.as<var::Sequence>(operand) != nullptr) tracer.value_of(operand, "an operand");
    if (!value && operand->slot && !PyArray_Check(tracer.object_of(operand).ptr())) {
      throw Unsupported(Why::object_operator, Py_TYPE(tracer.object_of(operand).ptr())->tp_name);
    }
    if (!value) refuse_operand(tracer, operand);
    values.append(value);
  }
  return tracer.constant(function(*values));
}

Var truth_of(Tracer& tracer, Var variable) {
  const auto known = [&](bool holds) { return tracer.constant(py::bool_(holds)); };
  if (const auto* sequence = tracer.as<var::Sequence>(variable)) return known(!sequence->items.empty());
  if (const auto* dict = tracer.as<var::Dict>(variable)) return known(!dict->items.empty());
  if (tracer.as<var::Function>(variable) != nullptr) return known(true);
  if (is_open_sequence(tracer, variable)) return truth_of(tracer, length_of(tracer, variable));
  Builder& builder = tracer.builder;
  if (const auto* number = tracer.as<var::Runtime>(variable)) {
    tracer.begin_op("");
    return runtime(tracer, builder.dtype(number->id) == DType::int64
                               ? builder.compare(Primitive::not_equal, builder.size_of(number->id), 0)
                               : builder.cast(number->id, DType::boolean));
  }
  if (const auto* array = tracer.as<var::Array>(variable); array != nullptr && !array->frozen) {
    if (product(builder.shape(array->id)) != 1) throw Unsupported(Why::array_truth);
    tracer.begin_op("");
    const ValueId item =
        array->is_scalar ? array->id : builder.view(array->id, {{}, {}, builder.layout(array->id).offset});
    return runtime(tracer, builder.copy(builder.cast(item, DType::boolean)));
  }
  if (Var computed = tracer.compute(reinterpret_cast<PyObject*>(&PyBool_Type), {variable})) {
    variable = computed;
  }
  return known(py::bool_(tracer.value_of(variable, "the truth of this object")));
}

bool truth(Tracer& tracer, Var variable) {
  return py::bool_(tracer.value_of(truth_of(tracer, variable), "a condition"));
}

Var negation_of(Tracer& tracer, Var variable) {
  Var holds = truth_of(tracer, variable);
  const auto* flag = tracer.as<var::Runtime>(holds);
  return flag != nullptr ? runtime(tracer, tracer.builder.scalar(Primitive::bit_not, {flag->id}))
                         : tracer.constant(py::bool_(!truth(tracer, holds)));
}

bool is_same_object(Tracer& tracer, Var left, Var right) {
  // Each read of a method makes a new object, but capture keeps only one.
  if (tracer.as<var::Object>(left) != nullptr && PyMethod_Check(tracer.object_of(left).ptr()) &&
      !tracer.is_none(right)) {
    throw Unsupported(Why::method_identity);
  }
  if (left == right) return true;
  const auto* a = tracer.as<var::Constant>(left);
  const auto* b = tracer.as<var::Constant>(right);
  if (a != nullptr && b != nullptr && (is_singleton(a->value) || is_singleton(b->value))) {
    return a->value.is(b->value);
  }
  if (tracer.is_none(left) || tracer.is_none(right)) return false;
  if (tracer.as<var::Instance>(left) != nullptr || tracer.as<var::Instance>(right) != nullptr) return false;
  const auto is_numpy = [&](Var each) { return tracer.as<var::Array>(each) != nullptr; };
  if ((is_numpy(left) && python_dtype(tracer, right)) || (is_numpy(right) && python_dtype(tracer, left))) {
    return false;
  }
  for (const auto& [object, constant] : {std::pair(left, b), std::pair(right, a)}) {
    if (constant != nullptr && is_singleton(constant->value) && tracer.as<var::Object>(object) != nullptr) {
      return tracer.observe(
          {.kind = Guard::Kind::is_object, .subject = object->slot.value(), .object = constant->value});
    }
  }
  if (left->slot && right->slot) {
    return tracer.observe(
        {.kind = Guard::Kind::is_same, .subject = left->slot.value(), .other = right->slot.value()});
  }
  if (is_true_array(tracer, left) && is_true_array(tracer, right)) {
    return is_same_array(tracer, left, right);
  }
  if (is_true_array(tracer, left) || is_true_array(tracer, right)) return false;
  const OutsideObjects& outside = tracer.outside;
  const bool has_copied = !outside.changed_lists.empty() || !outside.lists_read_at_run_time.empty() ||
                          !outside.run_time_dicts.empty();
  if (has_copied && !std::exchange(tracer.hints.minds_identity, true)) throw Retrace{};
  throw Unsupported(Why::object_identity);
}

}  // namespace jitscope::python
