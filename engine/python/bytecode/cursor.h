#pragma once

#include "engine/python/api/numpy_api.h"

/// The iterator of a `for` loop that compiled code has left in the middle. CPython can run on with it, and
/// unlike CPython's own iterators it shows guards where it stands, so compiled code can take the loop back.
namespace jitscope::python {

enum class IteratorKind : uint8_t {
  range,      ///< Its parts are the next item, the end and the step.
  items,      ///< A list, tuple or array, the next position and the step.
  enumerate,  ///< An iterator and the next count.
  zip,        ///< Iterators.
  dict,       ///< A dict, the next position, its size and "keys", "values" or "items". Never a cursor.
};

py::object new_cursor(IteratorKind kind, const py::list& parts);
/// What Python itself would have made, for an iterator that the program can see.
py::object new_builtin_iterator(IteratorKind kind, const py::list& parts);

/// A cursor that stands where one of CPython's iterators does. Null unless that runs over ranges and arrays,
/// and only its frame can reach it.
py::object cursor_like(py::handle iterator);
/// The other way round. Any other object is given back as it is.
py::object without_cursor(const py::object& object);
bool is_used_up(py::handle cursor);

bool is_cursor(PyObject* object);
/// A new tuple of its kind, as an int, and its parts.
PyObject* parts_of_cursor(PyObject* cursor);

}  // namespace jitscope::python
