#include "engine/python/bytecode/cursor.h"
#include <algorithm>
#include <string_view>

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

bool has_ended(IteratorKind kind, const py::list& parts) {
  if (kind == IteratorKind::range) {
    const py::object item = parts[0];
    const py::object end = parts[1];
    return parts[2].cast<int64_t>() > 0 ? item >= end : item <= end;
  }
  if (kind == IteratorKind::items) {
    const auto position = parts[1].cast<Py_ssize_t>();
    return position < 0 || std::cmp_greater_equal(position, py::len(parts[0]));
  }
  // NOLINTNEXTLINE(modernize-use-ranges): pybind11's list is no range.
  return std::any_of(parts.begin(), parts.end(),
                     [](py::handle part) { return is_cursor(part.ptr()) && is_used_up(part); });
}

py::object next_item(IteratorKind kind, const py::list& parts) {
  if (kind == IteratorKind::range) {
    return has_ended(kind, parts) ? py::object() : advance(parts, 0, py::object(parts[2]));
  }
  if (kind == IteratorKind::items) {
    if (has_ended(kind, parts)) return {};
    const auto position = parts[1].cast<Py_ssize_t>();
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

/// `holders` is how many references to it are accounted for.
py::object cursor_from(py::handle iterator, Py_ssize_t holders) {
  const PyTypeObject* type = Py_TYPE(iterator.ptr());
  const bool is_known =
      type == &PyRangeIter_Type || type == &PySeqIter_Type || type == &PyEnum_Type || type == &PyZip_Type;
  if (!is_known || iterator.ref_count() > holders) return {};
  // Its pickled form is all that tells where it stands.
  const py::tuple reduced = iterator.attr("__reduce__")();
  const py::tuple arguments = reduced[1];
  const bool has_state = reduced.size() > 2 && !reduced[2].is_none();
  const py::object position = has_state ? py::object(reduced[2]) : py::int_(0);
  if (type == &PyRangeIter_Type) {
    const py::object step = arguments[0].attr("step");
    const py::object next = py::object(arguments[0].attr("start")) + position * step;
    return new_cursor(IteratorKind::range, py::list(py::make_tuple(next, arguments[0].attr("stop"), step)));
  }
  if (type == &PySeqIter_Type) {
    const bool is_of_an_array = std::string_view(Py_TYPE(arguments[0].ptr())->tp_name) == "numpy.ndarray";
    if (!is_of_an_array) return {};
    return new_cursor(IteratorKind::items, py::list(py::make_tuple(arguments[0], position, 1)));
  }
  // A zip with a state is strict.
  if (has_state || arguments.empty()) return {};
  const bool is_zip = type == &PyZip_Type;
  py::list parts(arguments);
  for (size_t source = 0; source < (is_zip ? arguments.size() : 1); ++source) {
    // An enumerate, its arguments and `parts` hold the source. The arguments of a zip are its own tuple.
    const py::object cursor = cursor_from(PyTuple_GET_ITEM(arguments.ptr(), source), is_zip ? 2 : 3);
    if (!cursor) return {};
    parts[source] = cursor;
  }
  return new_cursor(is_zip ? IteratorKind::zip : IteratorKind::enumerate, parts);
}

}  // namespace

py::object cursor_like(py::handle iterator) {
  return is_cursor(iterator.ptr()) ? py::reinterpret_borrow<py::object>(iterator) : cursor_from(iterator, 1);
}

py::object without_cursor(const py::object& object) {
  if (!object || !is_cursor(object.ptr())) return object;
  py::list parts;
  for (const py::handle part : py::handle(self_of(object.ptr()).parts)) {
    parts.append(without_cursor(py::reinterpret_borrow<py::object>(part)));
  }
  return new_builtin_iterator(self_of(object.ptr()).kind, parts);
}

bool is_used_up(py::handle cursor) {
  return has_ended(self_of(cursor.ptr()).kind, py::reinterpret_borrow<py::list>(self_of(cursor.ptr()).parts));
}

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
