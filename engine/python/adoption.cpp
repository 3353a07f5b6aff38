#include "engine/python/adoption.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <unordered_map>

#include "engine/python/array_probe.h"
#include "engine/python/call_stack.h"
#include "engine/python/dispatcher.h"

namespace jitscope::python {
namespace {

/// A function that shows no array in this many calls is let go.
constexpr unsigned probed_calls = 1024;

/// Shared by all the functions that have one code object, such as the closures of one `def`.
struct CodeState {
  unsigned calls_probed = 0;
  Evidence evidence = Evidence::none;
  bool is_let_go = false;
  std::unique_ptr<Dispatcher> dispatcher;
};

PyTypeObject adopted_type{PyVarObject_HEAD_INIT(nullptr, 0)};
PyTypeObject hook_type{PyVarObject_HEAD_INIT(nullptr, 0)};
vectorcallfunc call_plain = nullptr;

PyFunctionObject& function_of(PyObject* object) { return *reinterpret_cast<PyFunctionObject*>(object); }

CodeState& state_of(PyObject* function) {
  // Never destroyed: its entries hold Python objects, and the interpreter is gone by then.
  static auto& states = *new std::unordered_map<PyObject*, CodeState>;
  static std::pair<PyObject* const, CodeState>* last = nullptr;
  PyObject* code = function_of(function).func_code;
  if (last != nullptr && last->first == code) return last->second;
  const auto [found, is_new] = states.try_emplace(code);
  if (is_new) Py_INCREF(code);
  last = &*found;
  return last->second;
}

/// From the code, because `functools.wraps` gives each closure of one decorator another name.
FunctionInfo describe_code(PyObject* function) {
  const py::handle code = function_of(function).func_code;
  PyObject* module = PyDict_GetItemString(function_of(function).func_globals, "__name__");
  FunctionInfo info{to_utf8(code.attr("co_qualname")),
                    module != nullptr && PyUnicode_Check(module) ? to_utf8(module) : "",
                    to_utf8(code.attr("co_filename")), code.attr("co_firstlineno").cast<int>()};
  if (info.name.ends_with("<lambda>")) info.name += ":" + std::to_string(info.line);
  return info;
}

Dispatcher& engage(PyObject* function, CodeState& state) {
  if (state.dispatcher) return *state.dispatcher;
  auto dispatcher = std::make_unique<Dispatcher>(function, describe_code(function), std::nullopt);
  if (!state.dispatcher) state.dispatcher = std::move(dispatcher);
  return *state.dispatcher;
}

/// A probe that fails finds nothing, and must not disturb the program.
template <class Probe>
void gather(PyObject* function, CodeState& state, const Probe& probe) {
  try {
    state.evidence = std::max(state.evidence, probe());
    if (state.evidence != Evidence::none) engage(function, state);
  } catch (const std::exception&) {
    return;
  }
}

PyObject* call_adopted(PyObject* function, PyObject* const* arguments, size_t nargsf,
                       PyObject* keyword_names);

void adopt(PyObject* function) {
  call_plain = std::exchange(function_of(function).vectorcall, call_adopted);
  Py_SET_TYPE(function, &adopted_type);
}

/// Plain Python calls use no C stack, but calls through the engine do.
bool is_too_deep() { return CallStack::of_this_thread().is_deep(); }

void end_probing(CodeState& state) {
  const bool is_worth_it =
      state.evidence == Evidence::array || (state.dispatcher && !state.dispatcher->is_only_overhead());
  state.is_let_go = !is_worth_it;
  if (state.is_let_go && state.dispatcher) state.dispatcher->note_let_go();
}

PyObject* call_adopted(PyObject* function, PyObject* const* arguments, size_t nargsf,
                       PyObject* keyword_names) {
  CodeState& state = state_of(function);
  if (state.is_let_go || is_too_deep()) {
    release_adopted(function);
    PyObject* result = call_plain(function, arguments, nargsf, keyword_names);
    if (!state.is_let_go && PyFunction_Check(function)) adopt(function);
    return result;
  }

  const bool probes = state.evidence != Evidence::array && state.calls_probed < probed_calls;
  // The full search costs microseconds, so it runs at ever longer intervals.
  const bool searches = probes && std::has_single_bit(++state.calls_probed);
  if (probes) {
    const VectorCall call{function, arguments, static_cast<size_t>(PyVectorcall_NARGS(nargsf)),
                          keyword_names};
    gather(function, state, [&] { return searches ? search_call(call) : glance_at_arguments(call); });
    if (state.calls_probed == probed_calls) end_probing(state);
  }
  PyObject* result = state.dispatcher
                         ? state.dispatcher->call(call_plain, function, arguments, nargsf, keyword_names)
                         : call_plain(function, arguments, nargsf, keyword_names);
  if (searches && result != nullptr && !state.is_let_go) {
    gather(function, state, [&] { return search_result(result); });
  }
  return result;
}

struct Hook {
  PyObject base;
  vectorcallfunc vectorcall;
};

PyObject* call_hook(PyObject* /*hook*/, PyObject* const* arguments, size_t nargsf, PyObject* keyword_names) {
  if (PyVectorcall_NARGS(nargsf) != 1 || keyword_names != nullptr) {
    return PyErr_Format(PyExc_TypeError, "expected one function");
  }
  PyObject* function = arguments[0];
  // A hot loop may make the same closure again and again.
  static const PyObject* last_refused = nullptr;
  if (!PyFunction_Check(function) || function_of(function).func_code == last_refused) {
    return Py_NewRef(function);
  }

  PyObject* code = function_of(function).func_code;
  const bool suspends = (reinterpret_cast<PyCodeObject*>(code)->co_flags &
                         (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
  if (state_of(function).is_let_go || suspends) {
    last_refused = code;
  } else if (!is_too_deep()) {
    adopt(function);
  }
  return Py_NewRef(function);
}

Hook hook{{}, call_hook};

/// By name, as pickle treats every function.
PyObject* reduce_function(PyObject* function, PyObject* /*unused*/) {
  return Py_NewRef(function_of(function).func_qualname);
}

/// The hook is a constant in recorded code. Where cloudpickle takes that code, it does nothing and needs no
/// jitscope.
PyObject* reduce_hook(PyObject* /*hook*/, PyObject* /*unused*/) {
  try {
    const py::tuple arguments = py::make_tuple(py::module_::import("typing").attr("cast"), py::none());
    return py::make_tuple(py::module_::import("functools").attr("partial"), arguments).release().ptr();
  } catch (py::error_already_set& error) {
    error.restore();
    return nullptr;
  }
}

void ready_types() {
  static std::array<PyMethodDef, 2> function_methods{
      {{"__reduce__", reduce_function, METH_NOARGS, nullptr}, {}}};
  adopted_type.tp_name = "function";
  adopted_type.tp_base = &PyFunction_Type;
  adopted_type.tp_methods = function_methods.data();
  // The new type's own __doc__ would hide each function's.
  if (PyType_Ready(&adopted_type) < 0 || PyDict_DelItemString(adopted_type.tp_dict, "__doc__") < 0) {
    throw py::error_already_set();
  }
  PyType_Modified(&adopted_type);

  static std::array<PyMethodDef, 2> hook_methods{{{"__reduce__", reduce_hook, METH_NOARGS, nullptr}, {}}};
  hook_type.tp_name = "jitscope.AdoptionHook";
  hook_type.tp_basicsize = sizeof(Hook);
  hook_type.tp_flags = Py_TPFLAGS_HAVE_VECTORCALL;
  hook_type.tp_vectorcall_offset = offsetof(Hook, vectorcall);
  hook_type.tp_call = PyVectorcall_Call;
  hook_type.tp_methods = hook_methods.data();
  if (PyType_Ready(&hook_type) < 0) throw py::error_already_set();
  PyObject_Init(&hook.base, &hook_type);
}

}  // namespace

PyObject* adoption_hook() {
  if (Py_TYPE(&hook.base) == nullptr) ready_types();
  return &hook.base;
}

bool is_adoption_hook(PyObject* object) { return object == &hook.base; }

void release_adopted(PyObject* object) {
  if (!Py_IS_TYPE(object, &adopted_type)) return;
  function_of(object).vectorcall = call_plain;
  Py_SET_TYPE(object, &PyFunction_Type);
}

Dispatcher* dispatcher_of_adopted(PyObject* object) {
  return Py_IS_TYPE(object, &adopted_type) ? &engage(object, state_of(object)) : nullptr;
}

}  // namespace jitscope::python
