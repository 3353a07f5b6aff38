// hooked_code.h from CPython 3.12.

#include "engine/python/bytecode/hooked_code.h"

#if PY_MINOR_VERSION >= 12

#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/python/bytecode/version.h"

namespace jitscope::python {

namespace py = pybind11;

struct CallHook::Site {
  std::unique_ptr<CallHook> hook;
  PyCodeObject* code = nullptr;
  /// A new function takes its code's version, and a call site that knows a version skips the vectorcall. So
  /// the code has none while it is hooked.
  uint32_t version = 0;
};

namespace {

vectorcallfunc plain_vectorcall = nullptr;

PyFunctionObject* raw_function(PyObject* function) { return reinterpret_cast<PyFunctionObject*>(function); }

/// Never destroyed: it holds Python objects, and the interpreter is gone by then.
std::unordered_map<PyObject*, CallHook::Site>& hooked_sites() {
  static auto& sites = *new std::unordered_map<PyObject*, CallHook::Site>;
  return sites;
}

CallHook* hook_of_code(PyObject* code) {
  static std::pair<PyObject* const, CallHook::Site>* last = nullptr;
  if (last == nullptr || last->first != code) {
    const auto found = hooked_sites().find(code);
    if (found == hooked_sites().end()) return nullptr;
    last = &*found;
  }
  return last->second.hook.get();
}

PyObject* call_hooked(PyObject* function, PyObject* const* arguments, size_t nargsf, PyObject* keyword_names);

bool is_hooked(PyObject* object) {
  return PyFunction_Check(object) && raw_function(object)->vectorcall == call_hooked;
}

/// The interpreter runs a plain function's calls of itself without the C stack.
[[gnu::noinline]] PyObject* call_as_plain(PyObject* function, PyObject* const* arguments, size_t nargsf,
                                          PyObject* keyword_names) {
  // Past this, the recursion goes through ever new functions, such as a chain of closures.
  constexpr int most_one_by_one = 16;
  thread_local int nested = 0;
  std::vector<py::object> lifted;
  const auto lift = [](PyObject* object, void* list) {
    if (is_hooked(object)) {
      PyFunction_SetVectorcall(raw_function(object), plain_vectorcall);
      static_cast<std::vector<py::object>*>(list)->push_back(py::reinterpret_borrow<py::object>(object));
    }
    return 1;
  };
  lift(function, &lifted);
  if (++nested == most_one_by_one) PyUnstable_GC_VisitObjects(lift, &lifted);
  PyObject* const result = plain_vectorcall(function, arguments, nargsf, keyword_names);
  --nested;
  for (const py::object& each : lifted) {
    const CallHook* hook = hook_of_code(PyFunction_GET_CODE(each.ptr()));
    if (hook == nullptr) continue;
    PyFunction_SetVectorcall(raw_function(each.ptr()), call_hooked);
    if (hook->is_let_go()) unhook(each.ptr());
  }
  return result;
}

PyObject* call_hooked(PyObject* function, PyObject* const* arguments, size_t nargsf,
                      PyObject* keyword_names) {
  CallHook* const hook = hook_of_code(PyFunction_GET_CODE(function));
  if (hook != nullptr && !hook->is_let_go() && hook->takes_call()) {
    return hook->call(function, arguments, nargsf, keyword_names);
  }
  if (hook == nullptr) unhook(function);
  if (hook != nullptr && hook->is_let_go()) hook->release(function);
  return call_as_plain(function, arguments, nargsf, keyword_names);
}

int watch_function(PyFunction_WatchEvent event, PyFunctionObject* function, PyObject* /*new_value*/) {
  if (event != PyFunction_EVENT_CREATE) return 0;
  CallHook* const hook = hook_of_code(function->func_code);
  if (hook != nullptr && !hook->is_let_go() && hook->takes_call()) {
    plain_vectorcall = std::exchange(function->vectorcall, call_hooked);
  }
  return 0;
}

}  // namespace

void CallHook::let_go() {
  is_let_go_ = true;
  site->code->co_version = site->version;
}

void CallHook::take_up_again() {
  is_let_go_ = false;
  site->code->co_version = 0;
  for (const py::object& function : take_released()) {
    PyFunctionObject* const raw = raw_function(function.ptr());
    if (hook_of_code(raw->func_code) == this) PyFunction_SetVectorcall(raw, call_hooked);
  }
}

py::object hook_code_inside(py::handle module_code, const HookChooser& choose) {
  static int watcher = -1;
  if (watcher < 0) watcher = PyFunction_AddWatcher(watch_function);
  if (watcher < 0) throw py::error_already_set();
  for (const py::handle constant : module_code.attr("co_consts")) {
    if (!PyCode_Check(constant.ptr()) || hook_of_code(constant.ptr()) != nullptr) continue;
    HookChoice choice = choose(constant);
    if (choice.looks_inside) hook_code_inside(constant, choose);
    if (!choice.hook) continue;
    auto* code = reinterpret_cast<PyCodeObject*>(constant.inc_ref().ptr());
    CallHook::Site& site = hooked_sites()[constant.ptr()];
    site = {std::move(choice.hook), code, std::exchange(code->co_version, 0)};
    site.hook->site = &site;
  }
  return py::reinterpret_borrow<py::object>(module_code);
}

void hook_existing(PyObject* function) {
  const CallHook* hook = hook_of_code(PyFunction_GET_CODE(function));
  if (hook == nullptr || hook->is_let_go() || is_hooked(function)) return;
  plain_vectorcall = raw_function(function)->vectorcall;
  PyFunction_SetVectorcall(raw_function(function), call_hooked);
}

// They run the very code that was hooked.
void hook_running_frames() {}

CallHook* hook_of(PyObject* object) {
  return is_hooked(object) ? hook_of_code(PyFunction_GET_CODE(object)) : nullptr;
}

void unhook(PyObject* object) {
  if (!is_hooked(object)) return;
  PyFunctionObject* const function = raw_function(object);
  PyFunction_SetVectorcall(function, plain_vectorcall);
  // Calls of a function without a version are not specialised, and only 3.12 would give it a new one.
  if (minor_version >= 13) {
    function->func_version = reinterpret_cast<PyCodeObject*>(function->func_code)->co_version;
  }
}

PyObject* call_unhooked(PyObject* function, PyObject* const* arguments, size_t nargsf,
                        PyObject* keyword_names) {
  return plain_vectorcall(function, arguments, nargsf, keyword_names);
}

PyObject* code_behind(PyObject* code) { return code; }

PyObject* code_as_compiled(PyObject* code) { return code; }

py::object make_stoppable(PyObject* function) {
  return py::reinterpret_borrow<py::object>(PyFunction_GET_CODE(function));
}

}  // namespace jitscope::python

#endif
