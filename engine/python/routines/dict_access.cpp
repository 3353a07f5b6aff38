#include "engine/python/routines/dict_access.h"

#include <string_view>

#include "engine/python/routines/slot_routine.h"

namespace jitscope::python::dicts {
namespace {

using Effect = Routine::Effect;

/// Borrowed, or null if it is missing. Nothing if the comparison with another key has raised, as it will for
/// Python.
std::optional<PyObject*> look_up(PyObject* dict, const py::object& key) {
  PyObject* found = PyDict_GetItemWithError(dict, key.ptr());
  if (found != nullptr || PyErr_Occurred() == nullptr) return found;
  PyErr_Clear();
  return std::nullopt;
}

void put(PyObject* dict, const py::object& key, const py::object& item) {
  if (PyDict_SetItem(dict, key.ptr(), item.ptr()) < 0) throw py::error_already_set();
}

}  // namespace

bool is_defaultdict(PyObject* object) {
  return PyDict_Check(object) && std::string_view(Py_TYPE(object)->tp_name) == "collections.defaultdict";
}

py::object default_of(PyObject* dict) {
  if (!is_defaultdict(dict)) return {};
  const py::object factory = py::handle(dict).attr("default_factory");
  if (factory.ptr() == reinterpret_cast<PyObject*>(&PyLong_Type)) return py::int_(0);
  return factory.ptr() == reinterpret_cast<PyObject*>(&PyFloat_Type) ? py::float_(0.0) : py::object();
}

std::shared_ptr<const Routine> contains(Slot dict, ObjectPlan key) {
  return on_slot("has key", Effect::none, dict,
                 [key = std::move(key)](const RoutineCall& call, PyObject* object) {
                   const std::optional<PyObject*> found = look_up(object, key.make(call));
                   call.item<bool>(call.operands.size() - 1) = found != nullptr;
                   return found.has_value();
                 });
}

std::shared_ptr<const Routine> value(Slot dict, ObjectPlan key, std::optional<ObjectPlan> fallback,
                                     ResultType type) {
  // Without a fallback it may add a key.
  const Effect effect = fallback ? Effect::none : Effect::outside;
  return on_slot("value", effect, dict,
                 [key = std::move(key), fallback = std::move(fallback), type = std::move(type)](
                     const RoutineCall& call, PyObject* object) {
                   const py::object made = key.make(call);
                   const std::optional<PyObject*> there = look_up(object, made);
                   if (!there) return false;
                   auto found = py::reinterpret_borrow<py::object>(*there);
                   const bool is_missing = !found;
                   if (is_missing) found = fallback ? fallback->make(call) : default_of(object);
                   if (!found || !type.describes_item(found.ptr())) return false;
                   if (is_missing && !fallback) put(object, made, found);
                   type.copy_items(found.ptr(), call.data(call.operands.size() - 1));
                   return true;
                 });
}

std::shared_ptr<const Routine> assign(Slot dict, ObjectPlan key, ObjectPlan value) {
  return on_slot("assign", Effect::outside, dict,
                 [key = std::move(key), value = std::move(value)](const RoutineCall& call, PyObject* object) {
                   const py::object made = key.make(call);
                   const std::optional<PyObject*> old = look_up(object, made);
                   if (!old || (*old != nullptr && !dies_unnoticed(*old))) return false;
                   put(object, made, value.make(call));
                   return true;
                 });
}

}  // namespace jitscope::python::dicts
