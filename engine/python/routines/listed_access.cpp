#include "engine/python/routines/listed_access.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/api/residents.h"
#include "engine/python/routines/slot_routine.h"

namespace jitscope::python::listed {
namespace {

using Effect = Routine::Effect;

bool is_among(const Owners& others, PyObject* item, const Slots& slots) {
  return others &&
         std::ranges::any_of(*others, [&](Slot other) { return share_attributes(item, slots[other]); });
}

bool can_be_replaced(PyObject* object, int depth = 0);

/// The collector's own walk finds its attributes, wherever it keeps them.
bool holds_only_the_replaceable(PyObject* holder, int depth) {
  constexpr int deepest = 6;
  const auto objects_to = [](PyObject* held, void* level) {
    return PyType_Check(held) || PyUnicode_CheckExact(held) ||
                   can_be_replaced(held, *static_cast<int*>(level))
               ? 0
               : 1;
  };
  ++depth;
  return depth < deepest && Py_TYPE(holder)->tp_traverse(holder, objects_to, &depth) == 0;
}

bool can_be_replaced(PyObject* object, int depth) {
  if (PyDict_CheckExact(object)) return holds_only_the_replaceable(object, depth);
  if (PyTypeObject* type = Py_TYPE(object); builds_plain_objects(reinterpret_cast<PyObject*>(type))) {
    const bool is_watched =
        type->tp_weaklistoffset != 0 &&
        *reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + type->tp_weaklistoffset) != nullptr;
    return !is_watched && PyType_IS_GC(type) && holds_only_the_replaceable(object, depth);
  }
  if (PyTuple_CheckExact(object)) {
    return std::all_of(PySequence_Fast_ITEMS(object), PySequence_Fast_ITEMS(object) + Py_SIZE(object),
                       dies_unnoticed);
  }
  if (!PyArray_CheckExact(object)) return dies_unnoticed(object);
  PyObject* base = PyArray_BASE(as_array(object));
  return reinterpret_cast<PyArrayObject_fields*>(object)->weakreflist == nullptr &&
         PyTypeNum_ISNUMBER(PyArray_TYPE(as_array(object))) && (base == nullptr || can_be_replaced(base));
}

std::shared_ptr<const Routine> reaching_inputs(std::shared_ptr<Routine> routine, bool does = true) {
  routine->reaches_inputs = does;
  return routine;
}

}  // namespace

std::shared_ptr<const Routine> test(ObjectPlan place, Form form) {
  return on_slot(
      "test item", Effect::none, 0,
      [place = std::move(place), form = std::move(form)](const RoutineCall& call, PyObject* /*unused*/) {
        PyObject* item = place.item_of_list(call);
        return item == nullptr || form.describes(item, CallContext::of(call).slots);
      });
}

std::shared_ptr<const Routine> read(ObjectPlan place, std::vector<Form> forms, Owners others) {
  const char* name = place.is_attribute() ? "attribute" : "item";
  const bool reads_array = forms[0].is_array();
  return reaching_inputs(
      on_slot(name, Effect::none, 0,
              [place = std::move(place), forms = std::move(forms), others = std::move(others)](
                  const RoutineCall& call, PyObject* /*unused*/) {
                const Slots& slots = CallContext::of(call).slots;
                const py::object found = place.find(call);
                if (!found || is_among(others, place.item_of_list(call), slots)) return false;
                const bool has_second = !forms[0].describes(found.ptr(), slots);
                if (has_second && (forms.size() == 1 || !forms[1].describes(found.ptr(), slots))) {
                  return false;
                }
                forms[has_second ? 1 : 0].copy(found.ptr(), call, 1 + (has_second ? forms[0].operands() : 0));
                if (forms.size() > 1) call.item<bool>(call.operands.size() - 1) = has_second;
                return true;
              }),
      reads_array);
}

std::shared_ptr<const Routine> stack(Slot list, Form form) {
  return reaching_inputs(on_slot(
      "stack", Effect::none, list, [form = std::move(form)](const RoutineCall& call, PyObject* object) {
        if (Py_SIZE(object) == 0 || Py_SIZE(object) != call.extent(0, 0)) return false;
        char* next = call.data(0);
        const int64_t bytes = call.stride(0, 0);
        for (PyObject* row : std::span(PySequence_Fast_ITEMS(object), Py_SIZE(object))) {
          if (!form.describes(row, CallContext::of(call).slots)) return false;
          form.type.copy_items(row, std::exchange(next, next + bytes));
        }
        return true;
      }));
}

std::shared_ptr<const Routine> test_method(ObjectPlan place, Slot function) {
  return on_slot("test method", Effect::none, function,
                 [place = std::move(place)](const RoutineCall& call, PyObject* expected) {
                   const py::object found = place.find(call);
                   return found && PyMethod_Check(found.ptr()) &&
                          PyMethod_GET_FUNCTION(found.ptr()) == expected &&
                          PyMethod_GET_SELF(found.ptr()) == place.item_of_list(call);
                 });
}

std::shared_ptr<const Routine> compare(ObjectPlan left, ObjectPlan right) {
  return on_slot(
      "is", Effect::none, 0,
      [left = std::move(left), right = std::move(right)](const RoutineCall& call, PyObject* /*unused*/) {
        call.item<bool>(call.operands.size() - 1) = left.find(call).is(right.find(call));
        return true;
      });
}

std::shared_ptr<const Routine> assign(ObjectPlan place, ObjectPlan value, Owners others) {
  const Slot name = place.items[1].index;
  return on_slot("set attribute", Effect::outside, name,
                 [place = std::move(place), value = std::move(value), others = std::move(others)](
                     const RoutineCall& call, PyObject* its_name) {
                   PyObject* item = place.item_of_list(call);
                   if (item == nullptr || is_among(others, item, CallContext::of(call).slots)) return false;
                   const py::object old = place.find(call);
                   if (old && !can_be_replaced(old.ptr())) return false;
                   if (PyObject_GenericSetAttr(item, its_name, value.make(call).ptr()) < 0) {
                     throw py::error_already_set();
                   }
                   return true;
                 });
}

std::shared_ptr<const Routine> keep_apart(std::vector<ObjectPlan> arrays) {
  return on_slot(
      "test overlap", Effect::none, 0,
      [arrays = std::move(arrays)](const RoutineCall& call, PyObject* /*unused*/) {
        const auto is_array = [](const py::object& each) { return each && PyArray_CheckExact(each.ptr()); };
        const py::object written = arrays[0].find(call);
        return is_array(written) &&
               std::all_of(arrays.begin() + 1, arrays.end(), [&](const ObjectPlan& each) {
                 const py::object other = each.find(call);
                 return is_array(other) && !memory_of(as_array(written)).overlaps(memory_of(as_array(other)));
               });
      });
}

std::shared_ptr<const Routine> write_back(ObjectPlan place) {
  return reaching_inputs(on_slot("write back", Effect::outside, 0,
                                 [place = std::move(place)](const RoutineCall& call, PyObject* /*unused*/) {
                                   const py::object array = place.find(call);
                                   const int64_t bytes = call.count(1) * item_bytes(call.operands[1].dtype);
                                   // Only a finaliser that the collector has run since could have changed
                                   // that.
                                   if (array && PyArray_CheckExact(array.ptr()) &&
                                       PyArray_NBYTES(as_array(array)) == bytes) {
                                     std::memcpy(PyArray_DATA(as_array(array)), call.data(1), bytes);
                                   }
                                   return true;
                                 }));
}

}  // namespace jitscope::python::listed
