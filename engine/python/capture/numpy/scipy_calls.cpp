#include "engine/python/capture/numpy/scipy_calls.h"

#include <algorithm>
#include <array>
#include <span>

#include "engine/python/api/jit_object.h"
#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/numpy/call_nodes.h"

namespace jitscope::python {
namespace {

struct ScipyFunction {
  const char* module;
  const char* name;
  /// Those that it takes before one that lets it write to an argument.
  size_t harmless_positions;
};

constexpr auto scipy_functions = std::to_array<ScipyFunction>({
    {"scipy.linalg", "block_diag", Invocation::most_arguments},
    {"scipy.linalg", "cho_factor", 2},
    {"scipy.linalg", "cho_solve", 2},
    {"scipy.linalg", "cholesky", 2},
    {"scipy.linalg", "det", 1},
    {"scipy.linalg", "eigh", 2},
    {"scipy.linalg", "eigvalsh", 2},
    {"scipy.linalg", "expm", 1},
    {"scipy.linalg", "inv", 1},
    {"scipy.linalg", "lu_factor", 1},
    {"scipy.linalg", "lu_solve", 3},
    {"scipy.linalg", "norm", 4},
    {"scipy.linalg", "pinv", 1},
    {"scipy.linalg", "qr", 1},
    {"scipy.linalg", "solve", 3},
    {"scipy.linalg", "solve_banded", 3},
    {"scipy.linalg", "solve_triangular", 5},
    {"scipy.linalg", "svd", 3},
    {"scipy.linalg", "toeplitz", 2},
    {"scipy.spatial.distance", "cdist", 3},
    {"scipy.special", "log_softmax", 2},
    {"scipy.special", "logsumexp", 4},
    {"scipy.special", "softmax", 2},
});

/// Null unless it is loaded.
PyObject* members_of_module(const char* name) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), name);
  return module == nullptr || !PyModule_Check(module) ? nullptr : PyModule_GetDict(module);
}

bool is_scipy_special(PyObject* ufunc) {
  PyObject* dict = members_of_module("scipy.special._ufuncs");
  if (dict == nullptr) return false;
  const py::object members = owned(PyDict_Values(dict));
  const std::span all(PySequence_Fast_ITEMS(members.ptr()),
                      static_cast<size_t>(PyList_GET_SIZE(members.ptr())));
  return std::ranges::find(all, ufunc) != all.end();
}

/// A program may have put a function of its own in the module. That has other globals.
const ScipyFunction* find_scipy_function(PyObject* function) {
  PyObject* home = is_python_function(function)
                       ? PyDict_GetItemString(PyFunction_GET_GLOBALS(function), "__name__")
                       : nullptr;
  if (home == nullptr || !PyUnicode_CheckExact(home) || !to_utf8(home).starts_with("scipy.")) return nullptr;
  const auto* row = std::ranges::find_if(scipy_functions, [&](const ScipyFunction& each) {
    PyObject* members = members_of_module(each.module);
    return members != nullptr && PyDict_GetItemString(members, each.name) == function;
  });
  return row == scipy_functions.end() ? nullptr : row;
}

bool may_write(const ScipyFunction& row, const Arguments& arguments) {
  return arguments.positional.size() > row.harmless_positions ||
         std::ranges::any_of(arguments.keywords, [](const auto& named) {
           return named.first.starts_with("overwrite") || named.first == "out";
         });
}

std::string full_name_of(const ScipyFunction& row) { return std::string(row.module) + "." + row.name; }

}  // namespace

Var call_scipy(Tracer& tracer, Var callee, const Arguments& arguments) {
  if (!callee->slot || !may_have_call_nodes(tracer)) return nullptr;
  const auto function = py::reinterpret_borrow<py::object>(tracer.object_of(callee));
  const auto add_node = [&](const std::string& name) {
    tracer.observe({.kind = Guard::Kind::is_object, .subject = callee->slot.value(), .object = function});
    return add_call_node(tracer, name, function, Habit::pure, arguments);
  };
  if (Py_IS_TYPE(function.ptr(), &PyUFunc_Type)) {
    return is_scipy_special(function.ptr()) ? add_node("scipy.special." + to_utf8(function.attr("__name__")))
                                            : nullptr;
  }
  const ScipyFunction* row = find_scipy_function(function.ptr());
  return row == nullptr || may_write(*row, arguments) ? nullptr : add_node(full_name_of(*row));
}

std::vector<std::string> scipy_names() {
  std::vector<std::string> names(scipy_functions.size());
  std::ranges::transform(scipy_functions, names.begin(), full_name_of);
  return names;
}

}  // namespace jitscope::python
