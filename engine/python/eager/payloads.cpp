#include "engine/python/eager/payloads.h"

#include <span>

#include "engine/core/errors.h"
#include "engine/python/api/tensor.h"

namespace jitscope::python {
namespace {

/// The same kind of container with `change` applied to each item; the container itself if none changes.
template <class Change>
py::object with_items_changed(py::object container, const Change& change) {
  py::object items;
  // By position, because a list may change whenever something is allocated.
  for (Py_ssize_t position = 0; position < Py_SIZE(items ? items.ptr() : container.ptr()); ++position) {
    PyObject* source = items ? items.ptr() : container.ptr();
    const auto item = py::reinterpret_borrow<py::object>(PySequence_Fast_GET_ITEM(source, position));
    py::object changed = change(item);
    if (changed.is(item)) continue;
    if (!items) items = owned(PySequence_List(container.ptr()));
    if (PyList_SetItem(items.ptr(), position, changed.release().ptr()) < 0) throw py::error_already_set();
  }
  if (!items || PyList_Check(container.ptr())) return items ? items : container;
  return py::hasattr(container, "_make") ? container.attr("_make")(items) : py::tuple(items);
}

}  // namespace

Payloads::Payloads(const VectorCall& given) : given_(given), call_(given) {
  const size_t count = given.size();
  if (count > few_.size()) many_.resize(count);
  PyObject** const own = many_.empty() ? few_.data() : many_.data();
  size_t done = 0;
  try {
    for (; done < count; ++done) own[done] = unwrapped(given.arguments[done], 0).release().ptr();
  } catch (const std::exception&) {
    for (PyObject* each : std::span(own, done)) Py_DECREF(each);
    throw;
  }
  call_.arguments = own;
}

Payloads::~Payloads() {
  for (PyObject* each : std::span(call_.arguments, call_.size())) Py_DECREF(each);
}

py::object Payloads::unwrapped(PyObject* object, int depth) {
  const bool is_wrapped = is_tensor(object);
  has_found_tensor_ = has_found_tensor_ || is_wrapped;
  auto inner = py::reinterpret_borrow<py::object>(is_wrapped ? payload_of(object) : object);
  if (depth > 0 && PyArray_CheckExact(inner.ptr())) {
    nested_.emplace_back(inner, py::reinterpret_borrow<py::object>(object));
  }
  if (is_wrapped || !is_list_or_tuple(object)) return inner;
  if (depth > NPY_MAXDIMS) throw UserError("a list or tuple nests more deeply than an array can");
  return with_items_changed(std::move(inner),
                            [&](const py::object& item) { return unwrapped(item.ptr(), depth + 1); });
}

py::object Payloads::wrapped(py::object result, bool in_place, int depth) const {
  PyObject* raw = result.ptr();
  if (!can_be_payload(raw)) {
    if (!is_list_or_tuple(raw) || depth > 1) return result;
    return with_items_changed(std::move(result),
                              [&](const py::object& item) { return wrapped(item, false, depth + 1); });
  }
  // A new array has no other owner. Scalars have no identity to keep, and two of them are singletons.
  if (Py_REFCNT(raw) == 1 || PyArray_IsScalar(raw, Generic)) return new_tensor(result);
  const size_t count = call_.size();
  for (size_t step = 0; step < count; ++step) {
    // An array may be passed twice, once as a tensor; the one that is written comes first or last.
    const size_t position = in_place ? step : count - 1 - step;
    if (call_.arguments[position] == raw) {
      return py::reinterpret_borrow<py::object>(given_.arguments[position]);
    }
  }
  for (const auto& [array, given] : nested_) {
    if (array.is(result)) return given;
  }
  return new_tensor(result);
}

FlatCall::FlatCall(PyObject* callable, PyObject* positional, PyObject* keywords)
    : call_{callable, PySequence_Fast_ITEMS(positional), static_cast<size_t>(PyTuple_GET_SIZE(positional)),
            nullptr} {
  if (keywords == nullptr || PyDict_GET_SIZE(keywords) == 0) return;
  arguments_.assign(call_.arguments, call_.arguments + call_.positional);
  names_ = owned(PySequence_Tuple(keywords));
  for (const auto& [name, value] : py::reinterpret_borrow<py::dict>(keywords)) {
    arguments_.push_back(value.ptr());
  }
  call_.arguments = arguments_.data();
  call_.keyword_names = names_.ptr();
}

}  // namespace jitscope::python
