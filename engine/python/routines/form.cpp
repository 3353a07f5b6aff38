#include "engine/python/routines/form.h"

#include <algorithm>

namespace jitscope::python {

std::optional<Form> Form::of(PyObject* object) {
  constexpr Py_ssize_t longest_tuple = 16;
  if (PyTuple_CheckExact(object) && Py_SIZE(object) <= longest_tuple) {
    Form tuple{.kind = Kind::tuple};
    for (const py::handle item : py::handle(object)) {
      const std::optional<ResultType> type =
          PyArray_Check(item.ptr()) ? std::nullopt : ResultType::of(item.ptr());
      if (!type) return std::nullopt;
      tuple.items.push_back({.type = *type});
    }
    return tuple;
  }
  const std::optional<ResultType> type = ResultType::of(object);
  if (!type) return std::nullopt;
  if (type->kind != ResultType::Kind::array) return Form{.type = *type};
  PyArrayObject* array = as_array(object);
  if (PyArray_NDIM(array) == 0 || PyArray_SIZE(array) == 0 || PyArray_SIZE(array) > most_items) {
    return std::nullopt;
  }
  return Form{.type = *type, .shape = {PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)}};
}

bool Form::describes(PyObject* object, const Slots& slots) const {
  if (kind == Kind::instance) return reinterpret_cast<PyObject*>(Py_TYPE(object)) == slots[its_class];
  if (kind == Kind::tuple) {
    return PyTuple_CheckExact(object) && Py_SIZE(object) == std::ssize(items) &&
           std::equal(items.begin(), items.end(), PySequence_Fast_ITEMS(object),
                      [](const Form& form, PyObject* item) { return form.type.describes_item(item); });
  }
  if (!is_array()) return type.describes_item(object);
  return type.describes(object) && std::equal(shape.begin(), shape.end(), PyArray_DIMS(as_array(object)));
}

void Form::copy(PyObject* object, const RoutineCall& call, size_t first_operand) const {
  if (kind == Kind::value) return type.copy_items(object, call.data(first_operand));
  for (size_t item = 0; item < items.size(); ++item) {
    items[item].copy(PyTuple_GET_ITEM(object, item), call, first_operand + item);
  }
}

}  // namespace jitscope::python
