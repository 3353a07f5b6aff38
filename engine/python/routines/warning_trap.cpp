#include "engine/python/routines/warning_trap.h"

#include <utility>

#include "engine/python/api/imports.h"
#include "engine/python/execution/float_errors.h"

namespace jitscope::python {
namespace {

thread_local bool is_trap_set = false;

/// A filter whose pattern for the message matches by thread. It goes in and out behind the back of
/// `warnings`, which would otherwise forget what it has shown once.
PyObject* trapping_filter() {
  static PyMethodDef method{
      "match", [](PyObject*, PyObject*) { return PyBool_FromLong(is_trap_set ? 1 : 0); }, METH_O, nullptr};
  static PyObject* filter = nullptr;
  if (filter == nullptr) {
    const py::object pattern = import_module("types").attr("SimpleNamespace")(
        py::arg("match") = owned(PyCFunction_New(&method, nullptr)));
    filter = py::make_tuple("error", pattern, py::handle(PyExc_Warning), py::none(), 0).release().ptr();
  }
  return filter;
}

}  // namespace

WarningTrap::WarningTrap() : filters_(warning_filters()), trap_(trapping_filter()), was_set_(is_trap_set) {
  if (PyList_Insert(filters_.ptr(), 0, trap_) < 0) throw py::error_already_set();
  is_trap_set = true;
}

WarningTrap::~WarningTrap() {
  is_trap_set = was_set_;
  // Another thread may have added a filter meanwhile.
  for (Py_ssize_t position = 0; position < PyList_GET_SIZE(filters_.ptr()); ++position) {
    if (PyList_GET_ITEM(filters_.ptr(), position) != trap_) continue;
    PyList_SetSlice(filters_.ptr(), position, position + 1, nullptr);
    break;
  }
}

}  // namespace jitscope::python
