#include "engine/python/eager/host_ops.h"

#include <algorithm>

#include "engine/python/eager/payloads.h"
#include "engine/python/residents.h"
#include "engine/python/tensor.h"

namespace jitscope::python {
namespace {

/// Visits the arrays and NumPy scalars in it. It holds no reference of its own to them meanwhile.
template <class Visit>
void for_each_array(PyObject* object, const Visit& visit, int depth = 0) {
  if (PyArray_Check(object) || PyArray_IsScalar(object, Generic)) return visit(object, depth);
  if (!is_list_or_tuple(object) || depth > NPY_MAXDIMS) return;
  for (Py_ssize_t position = 0; position < Py_SIZE(object); ++position) {
    for_each_array(PySequence_Fast_GET_ITEM(object, position), visit, depth + 1);
  }
}

/// The array whose memory only this result can reach, if there is one.
PyObject* sole_owner_of(PyObject* array) {
  if (!PyArray_CheckExact(array) || Py_REFCNT(array) > 1) return nullptr;
  if (PyArray_CHKFLAGS(as_array(array), NPY_ARRAY_OWNDATA)) return array;
  return PyArray_BASE(as_array(array)) == nullptr ? nullptr : sole_owner_of(PyArray_BASE(as_array(array)));
}

py::object settled(py::object result, Device home) {
  for_each_array(result.ptr(), [&](PyObject* array, int depth) {
    // As Payloads::wrapped has it.
    if (!can_be_payload(array) || depth > 2) return move_to_host(array);
    PyObject* owner = sole_owner_of(array);
    if (owner != nullptr && !home.is_cpu() && mirror_of(owner) == nullptr) make_resident(owner, home);
  });
  return result;
}

/// Null if the op turns out to need the items of its first operand.
py::object try_without_items(const Op& op, const VectorCall& call) {
  py::object result = op.run_in_numpy(call);
  if (op.name == "empty_like") return result;
  bool has_read = false;
  for_each_array(result.ptr(),
                 [&](PyObject* array, int /*depth*/) { has_read = has_read || mirror_of(array) == nullptr; });
  if (!has_read) return result;
  if (op.form != Op::Form::load_item) return {};
  const py::object item = view_of_item(call.arguments[0], call.arguments[1]);
  fetch_for_reading(item.ptr());
  return op.run_in_numpy(call);
}

/// Of a function that it does not know, it assumes so.
bool may_write(const Op& op, const VectorCall& call) {
  if (op.form == Op::Form::operate_in_place || op.form == Op::Form::store_item) return true;
  if (op.form == Op::Form::operate || op.form == Op::Form::load_item ||
      op.traits.role == ops::Role::structural)
    return false;
  const bool has_only_inputs = call.keywords() == 0 && call.positional <= op.traits.inputs;
  return !has_only_inputs || (op.traits.role == ops::Role::exact && !op.traits.is_ufunc);
}

}  // namespace

py::object view_of_item(PyObject* array, PyObject* index) {
  const py::tuple parts =
      PyTuple_Check(index) ? py::reinterpret_borrow<py::tuple>(index) : py::make_tuple(py::handle(index));
  return owned(PyObject_GetItem(array, (parts + py::make_tuple(py::ellipsis())).ptr()));
}

py::object run_on_host(const Op& op, const VectorCall& call) {
  if (residents_alive == 0) return op.run_in_numpy(call);
  const bool writes = may_write(op, call);
  const auto fetch = [&](size_t position) {
    // Other threads may change a list while this one waits.
    std::vector<py::object> arrays;
    for_each_array(call.arguments[position], [&](PyObject* array, int /*depth*/) {
      if (mirror_of(array) != nullptr) arrays.push_back(py::reinterpret_borrow<py::object>(array));
    });
    const bool is_target =
        op.form == Op::Form::operate_in_place || op.form == Op::Form::store_item ? position == 0 : writes;
    for (const py::object& array : arrays) (is_target ? fetch_for_writing : fetch_for_reading)(array.ptr());
  };
  const bool may_be_view = op.traits.role == ops::Role::structural && !writes && op.name != "item" &&
                           op.name != "tolist" && call.size() > 0 && mirror_of(call.arguments[0]) != nullptr;
  for (size_t position = may_be_view ? 1 : 0; position < call.size(); ++position) fetch(position);
  if (may_be_view) {
    if (py::object result = try_without_items(op, call)) return settled(std::move(result), call.device);
    fetch(0);
  }
  return settled(op.run_in_numpy(call), call.device);
}

void move_all_to_host(py::handle result) {
  for_each_array(result.ptr(), [](PyObject* array, int /*depth*/) { move_to_host(array); });
}

}  // namespace jitscope::python
