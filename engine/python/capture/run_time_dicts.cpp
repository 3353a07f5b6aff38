#include "engine/python/capture/run_time_dicts.h"

#include <algorithm>

#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/routines/dict_access.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// A lone string could name a global or an attribute, which guards read.
bool is_key(Tracer& tracer, Var key, bool is_part = false) {
  if (const auto* parts = tracer.as<var::Sequence>(key)) {
    return !parts->is_list &&
           std::ranges::all_of(parts->items, [&](Var part) { return is_key(tracer, part, true); });
  }
  const auto* constant = tracer.as<var::Constant>(key);
  if (is_part && constant != nullptr && PyUnicode_CheckExact(constant->value.ptr())) return true;
  const std::optional<ScalarType> type = scalar_type_of(tracer, key);
  return type && !is_inexact(type->dtype) && !type->is_tensor;
}

/// Of the first value, or else of the default.
std::optional<ResultType> likely_value_type(PyObject* dict) {
  Py_ssize_t cursor = 0;
  PyObject* first = nullptr;
  const py::object example = PyDict_Next(dict, &cursor, nullptr, &first) != 0
                                 ? py::reinterpret_borrow<py::object>(first)
                                 : dicts::default_of(dict);
  return !example || PyArray_Check(example.ptr()) ? std::nullopt : ResultType::of(example.ptr());
}

/// False if the dict is better left to guards, or to Python.
bool take_up(Tracer& tracer, Var dict, Var key) {
  if (!dict->slot || !may_touch_containers(tracer)) return false;
  PyObject* object = tracer.object_of(dict).ptr();
  if ((!PyDict_CheckExact(object) && !dicts::is_defaultdict(object)) || !is_key(tracer, key) ||
      (PyDict_GET_SIZE(object) > 0 && !likely_value_type(object))) {
    return false;
  }
  if (tracer.as<var::Dict>(dict) != nullptr) {
    const bool is_known =
        tracer.as<var::Constant>(key) != nullptr || (key->slot && scalar_type_of(tracer, key));
    if (is_known || !tracer.hints.unguarded_containers.insert(object).second) return false;
    throw Retrace{};
  }
  // Guards must not read it by another way either.
  if (tracer.hints.unguarded_containers.insert(object).second &&
      std::ranges::any_of(tracer.outside.dicts(),
                          [&](Slot slot) { return tracer.slots()[slot] == object; })) {
    throw Retrace{};
  }
  tracer.outside.run_time_dicts.insert(dict->slot.value());
  tracer.begin_op("");
  return true;
}

}  // namespace

Var load_from_open_dict(Tracer& tracer, Var dict, Var key, Var fallback) {
  const std::optional<ScalarType> own = fallback == nullptr ? std::nullopt : scalar_type_of(tracer, fallback);
  if ((fallback != nullptr && !own) || !take_up(tracer, dict, key)) return nullptr;
  std::optional<ResultType> type = likely_value_type(tracer.object_of(dict).ptr());
  // Otherwise each missing key would leave the graph for good.
  if (own && type && as_result_type(own) != type) return nullptr;
  if (!type) type = as_result_type(own);
  if (!type) return nullptr;
  const Reason failure(Why::list_item_type, tracer.label_of(dict));
  CallOperands operands(tracer);
  ObjectPlan plan = operands.lend(key, failure);
  std::optional<ObjectPlan> otherwise = own ? std::optional(operands.lend(fallback, failure)) : std::nullopt;
  const ValueId room = room_for_result(tracer.builder, *type, {});
  tracer.builder.call_routine(dicts::value(dict->slot.value(), std::move(plan), std::move(otherwise), *type),
                              operands.values, {room}, failure);
  return result_in(tracer, *type, room);
}

bool store_in_open_dict(Tracer& tracer, Var dict, Var key, Var value) {
  if (!dict->slot || !PyDict_Check(tracer.object_of(dict).ptr()) || !scalar_type_of(tracer, value) ||
      !take_up(tracer, dict, key)) {
    return false;
  }
  const Reason failure(Why::list_item_type, tracer.label_of(dict));
  CallOperands operands(tracer);
  ObjectPlan plan = operands.lend(key, failure);
  ObjectPlan item = operands.give(value, failure);
  tracer.builder.call_routine(dicts::assign(dict->slot.value(), std::move(plan), std::move(item)),
                              operands.values, {}, failure);
  return true;
}

Var find_in_open_dict(Tracer& tracer, Var dict, Var key) {
  if (!take_up(tracer, dict, key)) return nullptr;
  CallOperands operands(tracer);
  ObjectPlan plan = operands.lend(key, Why::subscript);
  const ResultType type{ResultType::Kind::number, DType::boolean};
  const ValueId room = room_for_result(tracer.builder, type, {});
  tracer.builder.call_routine(dicts::contains(dict->slot.value(), std::move(plan)), operands.values, {room},
                              Why::subscript);
  return result_in(tracer, type, room);
}

void guard_run_time_dicts(Tracer& tracer) {
  for (const Slot open : tracer.outside.run_time_dicts) {
    for (const Slot owner : tracer.outside.stored_to()) {
      if (tracer.observe({.kind = Guard::Kind::shares_attributes, .subject = owner, .other = open})) {
        throw Unsupported(Why::written_attribute_dict, tracer.label_of(owner), tracer.label_of(open));
      }
    }
    for (const Slot read : tracer.outside.dicts()) {
      expect(
          !tracer.observe(
              {.kind = Guard::Kind::is_same, .subject = std::max(open, read), .other = std::min(open, read)}),
          "guards read a dict that a graph changes");
    }
  }
}

}  // namespace jitscope::python
