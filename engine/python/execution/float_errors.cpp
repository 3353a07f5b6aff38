#include "engine/python/execution/float_errors.h"

#include <array>
#include "engine/python/api/imports.h"

namespace jitscope::python {
namespace {

struct FloatError {
  FloatFlags flag;
  const char* key;
  const char* message;
};

/// In the order in which NumPy reports them.
constexpr std::array<FloatError, 4> float_errors{{{FE_DIVBYZERO, "divide", "divide by zero"},
                                                  {FE_OVERFLOW, "over", "overflow"},
                                                  {FE_UNDERFLOW, "under", "underflow"},
                                                  {FE_INVALID, "invalid", "invalid value"}}};

PyObject* error_state_variable() {
  static PyObject* variable = nullptr;
  if (variable == nullptr) variable = py::object(numpy().core.attr("_extobj_contextvar")).release().ptr();
  return variable;
}

ErrorState read_error_state() {
  const py::dict modes = numpy().core.attr("_get_extobj_dict")();
  ErrorState state{.has_other_buffer_size = modes["bufsize"].cast<int64_t>() != NPY_BUFSIZE};
  for (const FloatError& error : float_errors) {
    const auto mode = modes[error.key].cast<std::string>();
    if (mode == "ignore") continue;
    state.warned |= error.flag;
    state.needs_op_by_op = state.needs_op_by_op || mode != "warn" || error.flag == FE_UNDERFLOW;
  }
  return state;
}

bool is_text(py::handle object, const char* text) {
  return PyUnicode_Check(object.ptr()) && PyUnicode_CompareWithASCIIString(object.ptr(), text) == 0;
}

/// The globals of `warnings`, under keys that are hashed once.
struct WarningsModule {
  py::handle globals = py::object(import_module("warnings").attr("__dict__")).release();
  py::handle filters = PyUnicode_InternFromString("filters");
  py::handle show = PyUnicode_InternFromString("showwarning");
  py::handle original_show = PyUnicode_InternFromString("_showwarning_orig");

  py::handle operator[](py::handle key) const { return PyDict_GetItem(globals.ptr(), key.ptr()); }
};

const WarningsModule& warnings_module() {
  // No guarded static: the import may let another thread in, which would wait while it holds the interpreter.
  static const WarningsModule* warnings = nullptr;
  if (warnings == nullptr) warnings = new WarningsModule;
  return *warnings;
}

/// Whether a filter with this action may match a RuntimeWarning. One that cannot be read may.
bool may_have_filter(const char* action) {
  const WarningsModule& warnings = warnings_module();
  const py::handle filters = warnings[warnings.filters];
  if (!filters || !PyList_Check(filters.ptr())) return true;
  for (Py_ssize_t position = 0; position < PyList_GET_SIZE(filters.ptr()); ++position) {
    PyObject* filter = PyList_GET_ITEM(filters.ptr(), position);
    if (!PyTuple_Check(filter) || PyTuple_GET_SIZE(filter) != 5) return true;
    if (!is_text(PyTuple_GET_ITEM(filter, 0), action)) continue;
    PyObject* category = PyTuple_GET_ITEM(filter, 2);
    if (!PyType_Check(category)) return true;
    if (PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(PyExc_RuntimeWarning),
                         reinterpret_cast<PyTypeObject*>(category)) != 0) {
      return true;
    }
  }
  return false;
}

}  // namespace

ErrorState ErrorState::current() {
  // Each errstate makes a new immutable object, so its identity stands for its contents.
  static PyObject* last_seen = nullptr;
  static ErrorState last_state;
  PyObject* raw = nullptr;
  if (PyContextVar_Get(error_state_variable(), nullptr, &raw) < 0) throw py::error_already_set();
  auto now = py::reinterpret_steal<py::object>(raw);
  if (now.ptr() == last_seen) return last_state;
  const ErrorState state = read_error_state();
  last_state = state;
  Py_XSETREF(last_seen, now.release().ptr());
  return state;
}

py::object warning_filters() {
  const WarningsModule& warnings = warnings_module();
  const py::handle filters = warnings[warnings.filters];
  // Then every warning raises anyway.
  if (!filters || !PyList_Check(filters.ptr())) return py::list();
  return py::reinterpret_borrow<py::object>(filters);
}

bool can_warnings_interrupt() {
  const WarningsModule& warnings = warnings_module();
  return !warnings[warnings.show].is(warnings[warnings.original_show]) || may_have_filter("error");
}

bool are_warnings_repeated() { return may_have_filter("always") || may_have_filter("all"); }

void warn_of_float_errors(FloatFlags flags, const std::string& op, py::handle file, int line,
                          py::handle function) {
  const auto globals =
      py::reinterpret_borrow<py::dict>(reinterpret_cast<PyFunctionObject*>(function.ptr())->func_globals);
  const py::object module = globals.attr("get")("__name__", "<string>");
  const py::object registry = globals.attr("setdefault")("__warningregistry__", py::dict());
  for (const FloatError& error : float_errors) {
    if ((flags & error.flag) == 0) continue;
    const py::str message(std::string(error.message) + " encountered in " + op);
    if (PyErr_WarnExplicitObject(PyExc_RuntimeWarning, message.ptr(), file.ptr(), line, module.ptr(),
                                 registry.ptr()) < 0) {
      throw py::error_already_set();
    }
  }
}

void warn_of_float_errors(FloatFlags flags, const std::string& op) {
  for (const FloatError& error : float_errors) {
    if ((flags & error.flag) != 0 &&
        PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s encountered in %s", error.message, op.c_str()) < 0) {
      throw py::error_already_set();
    }
  }
}

QuietErrorState::QuietErrorState(const char* mode) : variable_(error_state_variable()) {
  const py::object state =
      numpy().core.attr("_make_extobj")(py::arg("all") = mode, py::arg("under") = "ignore");
  token_ = owned(PyContextVar_Set(variable_, state.ptr()));
}

QuietErrorState::~QuietErrorState() {
  if (PyContextVar_Reset(variable_, token_.ptr()) < 0) PyErr_Clear();
}

}  // namespace jitscope::python
