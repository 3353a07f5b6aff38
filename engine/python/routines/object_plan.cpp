#include "engine/python/routines/object_plan.h"

#include <cstring>
#include <stdexcept>

#include "engine/python/api/attribute_lookup.h"
#include "engine/python/execution/call_context.h"
#include "engine/python/execution/new_array.h"
#include "engine/python/execution/recipe.h"

namespace jitscope::python {

PyObject* ObjectPlan::item_of_list(const RoutineCall& call) const {
  if (items[0].kind == Kind::listed) {
    // It is borrowed from the object that holds it.
    const py::object held = items[0].find(call);
    return held && held.ref_count() > 1 ? held.ptr() : nullptr;
  }
  PyObject* list = CallContext::of(call).slots[items[0].index];
  const auto position = call.item<int64_t>(index);
  return position >= 0 && position < Py_SIZE(list) ? PySequence_Fast_GET_ITEM(list, position) : nullptr;
}

py::object ObjectPlan::find(const RoutineCall& call) const {
  if (kind == Kind::slot) return make(call);
  PyObject* item = item_of_list(call);
  if (item == nullptr || !is_attribute()) return py::reinterpret_borrow<py::object>(item);
  return py::reinterpret_steal<py::object>(
      read_plain_attribute(item, CallContext::of(call).slots[items[1].index]));
}

py::object ObjectPlan::make(const RoutineCall& call) const {
  switch (kind) {
    case Kind::slot: return py::reinterpret_borrow<py::object>(CallContext::of(call).slots[index]);
    case Kind::lent_array:
    case Kind::written_array:
      return owned(new_borrowed_array(call.operands[index], call.memory, kind == Kind::written_array));
    case Kind::new_array: {
      py::object copy = owned(python::new_array(call.operands[index], call.memory));
      if (const size_t bytes = PyArray_NBYTES(as_array(copy)); bytes > 0) {
        std::memcpy(PyArray_DATA(as_array(copy)), call.data(index), bytes);
      }
      return copy;
    }
    case Kind::new_view:
      return owned(python::new_view(call.operands[index], call.memory, items[0].make(call).ptr()));
    case Kind::scalar:
    case Kind::number: return new_scalar(call.operands[index], call.memory, kind == Kind::number);
    case Kind::listed: {
      py::object found = find(call);
      if (!found) throw std::runtime_error("a finaliser has changed a list that compiled code was reading");
      return found;
    }
    case Kind::instance: {
      py::object made = blank_instance(items[0].make(call).ptr());
      for (size_t name = 1; name < items.size(); name += 2) {
        py::setattr(made, items[name].make(call), items[name + 1].make(call));
      }
      return made;
    }
    case Kind::tuple:
    case Kind::list: break;
  }
  py::object made = owned((kind == Kind::tuple ? PyTuple_New : PyList_New)(std::ssize(items)));
  for (size_t position = 0; position < items.size(); ++position) {
    PySequence_Fast_ITEMS(made.ptr())[position] = items[position].make(call).release().ptr();
  }
  return made;
}

}  // namespace jitscope::python
