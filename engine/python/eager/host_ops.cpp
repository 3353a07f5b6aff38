#include "engine/python/eager/host_ops.h"

#include <algorithm>
#include <span>
#include <vector>

#include "engine/python/api/tensor.h"
#include "engine/python/eager/payloads.h"
#include "engine/python/execution/transfers.h"
#include "engine/runtime/device/meter.h"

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

/// A callback, or an object with operators of its own.
bool is_foreign(PyObject* operand) {
  return !PyType_Check(operand) &&
         (PyCallable_Check(operand) != 0 || PyType_HasFeature(Py_TYPE(operand), Py_TPFLAGS_HEAPTYPE) != 0);
}

/// The residents that one op on the host works on.
class Loans {
 public:
  Loans() = default;
  Loans(const Loans&) = delete;
  Loans& operator=(const Loans&) = delete;
  ~Loans() {
    for (const Loan& loan : loans_) {
      if (loan.is_written) note_host_has_written(loan.array.ptr());
    }
  }

  void lend(PyObject* operand, bool is_written) {
    // All are found first, since other threads may change a list while this one waits.
    const size_t first = loans_.size();
    for_each_array(operand, [&](PyObject* array, int /*depth*/) {
      if (mirror_of(array) != nullptr) {
        loans_.push_back({py::reinterpret_borrow<py::object>(array), is_written});
      }
    });
    for (const Loan& loan : std::span(loans_).subspan(first)) {
      (is_written ? fetch_for_writing : fetch_for_reading)(loan.array.ptr());
    }
  }

  void count_references() {
    for (Loan& loan : loans_) loan.references = references_to(loan.array.ptr());
  }

  /// An array or a view that anything but the result now holds would go stale.
  void give_up_what_was_kept(py::handle result) const {
    for (const Loan& loan : loans_) {
      Py_ssize_t expected = loan.references;
      for_each_array(result.ptr(), [&](PyObject* array, int /*depth*/) {
        if (mirror_of(array) == mirror_of(loan.array.ptr())) ++expected;
      });
      if (references_to(loan.array.ptr()) > expected) move_to_host(loan.array.ptr());
    }
  }

 private:
  struct Loan {
    py::object array;
    bool is_written = false;
    Py_ssize_t references = 0;
  };

  static Py_ssize_t references_to(PyObject* array) {
    PyObject* base = PyArray_BASE(as_array(array));
    return Py_REFCNT(array) + (base == nullptr ? 0 : Py_REFCNT(base));
  }

  std::vector<Loan> loans_;
};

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
      op.traits.role == ops::Role::structural) {
    return false;
  }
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
  const bool writes_only_first = op.form == Op::Form::operate_in_place || op.form == Op::Form::store_item;
  const bool may_be_view = op.traits.role == ops::Role::structural && !writes && op.name != "item" &&
                           op.name != "tolist" && call.size() > 0 && mirror_of(call.arguments[0]) != nullptr;
  Loans loans;
  for (size_t position = may_be_view ? 1 : 0; position < call.size(); ++position) {
    loans.lend(call.arguments[position], writes_only_first ? position == 0 : writes);
  }
  if (may_be_view) {
    if (py::object result = try_without_items(op, call)) return settled(std::move(result), call.device);
    ++DeviceMeter::of_this_thread().counts.host_fallbacks;
    loans.lend(call.arguments[0], false);
  }
  const bool runs_foreign_code = std::ranges::any_of(std::span(call.arguments, call.size()), is_foreign);
  if (runs_foreign_code) loans.count_references();
  py::object result = op.run_in_numpy(call);
  if (runs_foreign_code) loans.give_up_what_was_kept(result);
  return settled(std::move(result), call.device);
}

}  // namespace jitscope::python
