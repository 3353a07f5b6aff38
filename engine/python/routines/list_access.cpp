#include "engine/python/routines/list_access.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "engine/python/routines/slot_routine.h"

namespace jitscope::python::lists {
namespace {

using Effect = Routine::Effect;
using Items = std::span<PyObject*>;

Items items_of(PyObject* list) { return {PySequence_Fast_ITEMS(list), static_cast<size_t>(Py_SIZE(list))}; }

/// Null if the index is out of range.
PyObject** place_in(PyObject* list, int64_t index) {
  if (index < 0) index += Py_SIZE(list);
  return index >= 0 && index < Py_SIZE(list) ? &items_of(list)[index] : nullptr;
}

bool is_ordered_float(PyObject* object) {
  return (PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type)) &&
         !std::isnan(PyFloat_AS_DOUBLE(object));
}

/// Python's numbers and NumPy's may stand side by side, and integers among floats.
bool read_mixed(Items items, DType dtype, char* destination) {
  const ResultType python_int{ResultType::Kind::number, DType::int64};
  const ResultType numpy_int{ResultType::Kind::scalar, DType::int64};
  bool has_float = items.empty();
  for (size_t position = 0; position < items.size(); ++position) {
    PyObject* each = items[position];
    double& real = reinterpret_cast<double*>(destination)[position];
    if (PyFloat_CheckExact(each) || Py_IS_TYPE(each, &PyDoubleArrType_Type)) {
      real = PyFloat_AS_DOUBLE(each);
      has_float = true;
      continue;
    }
    const ResultType& type = PyLong_CheckExact(each) ? python_int : numpy_int;
    if (!type.describes(each)) return false;
    int64_t integer = 0;
    type.copy_items(each, reinterpret_cast<char*>(&integer));
    if (dtype == DType::int64) {
      reinterpret_cast<int64_t*>(destination)[position] = integer;
    } else {
      real = static_cast<double>(integer);
    }
  }
  return has_float == (dtype == DType::float64);
}

}  // namespace

std::shared_ptr<const Routine> renew(Slot list, ObjectPlan made) {
  return on_slot("new list", Effect::outside, list,
                 [list, made = std::move(made)](const RoutineCall& call, PyObject* /*old*/) {
                   CallContext::of(call).slots.replace(list, made.make(call).release().ptr());
                   return true;
                 });
}

std::shared_ptr<const Routine> renew_sorted(Slot list, ObjectPlan source, bool descends) {
  const std::shared_ptr<Routine> routine =
      on_slot("sorted", Effect::outside, list,
              [list, source = std::move(source), descends](const RoutineCall& call, PyObject* /*old*/) {
                py::object made = owned(PySequence_List(source.make(call).ptr()));
                // Twice, so that equal items keep their order.
                if (descends) PyList_Reverse(made.ptr());
                if (PyList_Sort(made.ptr()) < 0) throw py::error_already_set();
                if (descends) PyList_Reverse(made.ptr());
                CallContext::of(call).slots.replace(list, made.release().ptr());
                return true;
              });
  // Comparing a NaN may leave a flag.
  routine->computes = true;
  return routine;
}

std::shared_ptr<const Routine> length(Slot list) {
  return on_slot("len", Effect::none, list, [](const RoutineCall& call, PyObject* object) {
    call.item<int64_t>(0) = Py_SIZE(object);
    return true;
  });
}

std::shared_ptr<const Routine> item(Slot list, ResultType type) {
  return on_slot("item", Effect::none, list,
                 [type = std::move(type)](const RoutineCall& call, PyObject* object) {
                   PyObject** place = place_in(object, call.item<int64_t>(0));
                   if (place == nullptr || !type.describes_item(*place)) return false;
                   type.copy_items(*place, call.data(1));
                   return true;
                 });
}

std::shared_ptr<const Routine> item_test(Slot list, ResultType type) {
  return on_slot("test item", Effect::none, list,
                 [type = std::move(type)](const RoutineCall& call, PyObject* object) {
                   PyObject** place = place_in(object, call.item<int64_t>(0));
                   return place == nullptr || type.describes_item(*place);
                 });
}

std::shared_ptr<const Routine> all_items(Slot list, std::optional<ResultType> exactly) {
  return on_slot("items", Effect::none, list,
                 [exactly = std::move(exactly)](const RoutineCall& call, PyObject* object) {
                   const Items items = items_of(object);
                   // Another thread may have changed it since its length was read.
                   if (std::ssize(items) != call.extent(0, 0)) return false;
                   if (!exactly) return read_mixed(items, call.operands[0].dtype, call.data(0));
                   char* next = call.data(0);
                   for (PyObject* each : items) {
                     if (!exactly->describes_item(each)) return false;
                     exactly->copy_items(each, std::exchange(next, next + item_bytes(exactly->dtype)));
                   }
                   return !items.empty();
                 });
}

std::shared_ptr<const Routine> position_of_extreme(Slot list, bool is_least) {
  return on_slot(is_least ? "min" : "max", Effect::none, list,
                 [is_least](const RoutineCall& call, PyObject* object) {
                   const Items items = items_of(object);
                   if (items.empty() || !std::ranges::all_of(items, is_ordered_float)) return false;
                   const auto rank = [&](PyObject* each) {
                     return is_least ? PyFloat_AS_DOUBLE(each) : -PyFloat_AS_DOUBLE(each);
                   };
                   call.item<int64_t>(0) = std::ranges::min_element(items, {}, rank) - items.begin();
                   return true;
                 });
}

std::shared_ptr<const Routine> position_of_float(Slot list) {
  return on_slot("index", Effect::none, list, [](const RoutineCall& call, PyObject* object) {
    const Items items = items_of(object);
    const auto found = std::ranges::find_if(items, [sought = call.item<double>(0)](PyObject* each) {
      return !is_ordered_float(each) || PyFloat_AS_DOUBLE(each) == sought;
    });
    call.item<int64_t>(1) = found - items.begin();
    return found != items.end() && is_ordered_float(*found);
  });
}

std::shared_ptr<const Routine> append(Slot list, ObjectPlan value) {
  return on_slot("append", Effect::outside, list,
                 [value = std::move(value)](const RoutineCall& call, PyObject* object) {
                   if (PyList_Append(object, value.make(call).ptr()) < 0) throw py::error_already_set();
                   return true;
                 });
}

std::shared_ptr<const Routine> replace(Slot list, ObjectPlan value) {
  return on_slot("replace", Effect::outside, list,
                 [value = std::move(value)](const RoutineCall& call, PyObject* object) {
                   py::object made = value.make(call);
                   PyObject** place = place_in(object, call.item<int64_t>(0));
                   if (place == nullptr ||
                       !(*place == Py_None || PyArray_CheckAnyScalarExact(*place) || PyBool_Check(*place) ||
                         PyLong_CheckExact(*place) || PyFloat_CheckExact(*place))) {
                     return false;
                   }
                   Py_SETREF(*place, made.release().ptr());
                   return true;
                 });
}

}  // namespace jitscope::python::lists
