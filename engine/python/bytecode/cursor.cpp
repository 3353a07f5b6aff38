#include "engine/python/bytecode/cursor.h"

namespace jitscope::python {
namespace {

/// Only a frame's stack or another cursor ever holds one, so it can be in no cycle.
struct Cursor {
  PyObject base;
  IteratorKind kind;
  PyObject* parts;
};

Cursor& self_of(PyObject* object) { return *reinterpret_cast<Cursor*>(object); }

/// Gives the part as it was.
py::object advance(const py::list& parts, size_t position, py::handle step) {
  py::object before = parts[position];
  parts[position] = before + step;
  return before;
}

/// Null at the end.
py::object next_of(py::handle iterator) {
  PyObject* item = PyIter_Next(iterator.ptr());
  return item == nullptr && PyErr_Occurred() == nullptr ? py::object() : owned(item);
}

py::object next_item(IteratorKind kind, const py::list& parts) {
  if (kind == IteratorKind::range) {
    const py::object item = parts[0];
    const py::object end = parts[1];
    const bool has_next = parts[2].cast<int64_t>() > 0 ? item < end : item > end;
    return has_next ? advance(parts, 0, py::object(parts[2])) : py::object();
  }
  if (kind == IteratorKind::items) {
    const auto position = parts[1].cast<Py_ssize_t>();
    if (position < 0 || std::cmp_greater_equal(position, py::len(parts[0]))) return {};
    advance(parts, 1, py::object(parts[2]));
    return owned(PySequence_GetItem(py::object(parts[0]).ptr(), position));
  }
  if (kind == IteratorKind::enumerate) {
    const py::object item = next_of(py::object(parts[0]));
    return item ? py::object(py::make_tuple(advance(parts, 1, py::int_(1)), item)) : item;
  }
  py::list items;
  for (const py::handle source : parts) {
    py::object item = next_of(source);
    if (!item) return item;
    items.append(item);
  }
  return py::tuple(items);
}

PyObject* next(PyObject* object) {
  try {
    return next_item(self_of(object).kind, py::reinterpret_borrow<py::list>(self_of(object).parts))
        .release()
        .ptr();
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

void deallocate(PyObject* object) {
  Py_XDECREF(self_of(object).parts);
  Py_TYPE(object)->tp_free(object);
}

PyTypeObject& cursor_type() {
  static PyTypeObject type = [] {
    PyTypeObject described{PyVarObject_HEAD_INIT(nullptr, 0)};
    described.tp_name = "jitscope.iterator";
    described.tp_basicsize = sizeof(Cursor);
    described.tp_flags = Py_TPFLAGS_DEFAULT;
    described.tp_dealloc = deallocate;
    described.tp_iter = PyObject_SelfIter;
    described.tp_iternext = next;
    return described;
  }();
  return type;
}

py::handle as_object(PyTypeObject& type) { return reinterpret_cast<PyObject*>(&type); }

}  // namespace

py::object new_cursor(IteratorKind kind, const py::list& parts) {
  if (PyType_Ready(&cursor_type()) < 0) throw py::error_already_set();
  py::object cursor = owned(PyType_GenericAlloc(&cursor_type(), 0));
  self_of(cursor.ptr()).kind = kind;
  self_of(cursor.ptr()).parts = Py_NewRef(parts.ptr());
  return cursor;
}

py::object new_builtin_iterator(IteratorKind kind, const py::list& parts) {
  switch (kind) {
    case IteratorKind::range: return py::iter(as_object(PyRange_Type)(*parts));
    case IteratorKind::enumerate: return as_object(PyEnum_Type)(*parts);
    case IteratorKind::zip: return as_object(PyZip_Type)(*parts);
    case IteratorKind::items: {
      py::object iterator =
          parts[2].cast<int>() > 0 ? py::object(py::iter(parts[0])) : as_object(PyReversed_Type)(parts[0]);
      iterator.attr("__setstate__")(parts[1]);
      return iterator;
    }
    case IteratorKind::dict: break;
  }
  py::object iterator = py::iter(parts[0].attr(py::str(parts[3]))());
  for (auto skipped = parts[1].cast<size_t>(); skipped > 0; --skipped) next_of(iterator);
  return iterator;
}

bool is_cursor(PyObject* object) { return Py_IS_TYPE(object, &cursor_type()); }

PyObject* parts_of_cursor(PyObject* cursor) {
  py::list all;
  all.append(static_cast<int>(self_of(cursor).kind));
  for (const py::handle part : py::handle(self_of(cursor).parts)) all.append(part);
  return py::tuple(all).release().ptr();
}

}  // namespace jitscope::python
