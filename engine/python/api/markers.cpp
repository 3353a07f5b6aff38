#include "engine/python/api/markers.h"

#include <algorithm>

namespace jitscope::python {
namespace {

/// A container may be huge, or hold itself.
constexpr int most_objects_searched = 1024;
constexpr int deepest_nesting = 16;

bool is_marker(py::handle object) {
  static const py::handle type = py::type::of<Marker>();
  return py::type::handle_of(object).is(type);
}

/// Gives the object itself unless a marker is in it. `mark` becomes that of the outermost one found.
py::object unmarked(py::handle object, Mark& mark, int depth, int& objects_left) {
  PyObject* raw = object.ptr();
  if (is_marker(object)) {
    const auto& marker = object.cast<const Marker&>();
    py::object value = unmarked(marker.value, mark, depth + 1, objects_left);
    // Inside a container, only that numbers vary can be said of the whole argument.
    if (depth == 0 || marker.mark != Mark::constant) mark = depth == 0 ? marker.mark : Mark::varies;
    return value;
  }
  auto same = py::reinterpret_borrow<py::object>(object);
  const bool is_dict = PyDict_CheckExact(raw);
  if ((!is_dict && !PyTuple_CheckExact(raw) && !PyList_CheckExact(raw)) || depth >= deepest_nesting) {
    return same;
  }
  const auto length = static_cast<int>(std::min<size_t>(py::len(object), most_objects_searched + 1));
  if (length > objects_left) return same;
  objects_left -= length;
  const py::list items = owned(is_dict ? PyDict_Values(raw) : PySequence_List(raw));
  bool has_changed = false;
  for (int position = 0; position < length; ++position) {
    const py::object item = unmarked(py::object(items[position]), mark, depth + 1, objects_left);
    has_changed = has_changed || !item.is(items[position]);
    items[position] = item;
  }
  if (!has_changed) return same;
  if (is_dict) return py::dict(py::handle(reinterpret_cast<PyObject*>(&PyZip_Type))(object, items));
  return PyList_CheckExact(raw) ? py::object(items) : py::tuple(items);
}

py::object unmarked(py::handle object, Mark& mark) {
  int objects_left = most_objects_searched;
  return unmarked(object, mark, 0, objects_left);
}

}  // namespace

bool holds_marker(py::handle object) {
  Mark mark = Mark::none;
  return Marker::is_any_alive() && !unmarked(object, mark).is(object);
}

UnmarkedCall::UnmarkedCall(const VectorCall& given) : marks_(given.size(), Mark::none), call_(given) {
  for (size_t position = 0; position < given.size(); ++position) {
    arguments_.append(unmarked(given.arguments[position], marks_[position]));
  }
  call_.arguments = PySequence_Fast_ITEMS(arguments_.ptr());
  call_.marks = marks_.data();
}

}  // namespace jitscope::python
