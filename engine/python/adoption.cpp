#include "engine/python/adoption.h"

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
/// Plain Python calls use no C stack, but calls through the engine do.
constexpr size_t deepest_recorded_call = 200;

/// Shared by all the functions that have one code object, such as the closures of one `def`.
struct CodeState {
  unsigned calls_without_arrays = 0;
  std::unique_ptr<Dispatcher> dispatcher;

  [[nodiscard]] bool is_let_go() const { return !dispatcher && calls_without_arrays >= probed_calls; }
};

PyTypeObject adopted_type{PyVarObject_HEAD_INIT(nullptr, 0)};
PyTypeObject hook_type{PyVarObject_HEAD_INIT(nullptr, 0)};
vectorcallfunc call_plain = nullptr;

PyFunctionObject& function_of(PyObject* object) { return *reinterpret_cast<PyFunctionObject*>(object); }

CodeState& state_of(PyObject* function) {
  // Never destroyed: its entries hold Python objects, and the interpreter is gone by then.
  static auto& states = *new std::unordered_map<PyObject*, CodeState>;
  const auto [found, is_new] = states.try_emplace(function_of(function).func_code);
  if (is_new) Py_INCREF(found->first);
  return found->second;
}

Dispatcher& engage(PyObject* function, CodeState& state) {
  if (state.dispatcher) return *state.dispatcher;
  auto dispatcher = std::make_unique<Dispatcher>(function, std::vector<Assignment>{});
  if (!state.dispatcher) state.dispatcher = std::move(dispatcher);
  return *state.dispatcher;
}

/// A probe that fails finds nothing, and must not disturb the program.
template <class Probe>
void engage_if(PyObject* function, CodeState& state, const Probe& probe) {
  try {
    if (probe()) engage(function, state);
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

PyObject* call_adopted(PyObject* function, PyObject* const* arguments, size_t nargsf,
                       PyObject* keyword_names) {
  CodeState& state = state_of(function);
  if (!state.dispatcher) {
    // The full search costs microseconds, so it runs at ever longer intervals.
    const bool searches = std::has_single_bit(++state.calls_without_arrays);
    const VectorCall call{function, arguments, static_cast<size_t>(PyVectorcall_NARGS(nargsf)),
                          keyword_names};
    engage_if(function, state, [&] { return searches ? reaches_arrays(call) : is_given_an_array(call); });
    if (state.is_let_go()) release_adopted(function);
    if (!state.dispatcher) {
      PyObject* result = call_plain(function, arguments, nargsf, keyword_names);
      if (result != nullptr && searches) engage_if(function, state, [&] { return holds_arrays(result); });
      return result;
    }
  }
  if (CallStack::of_this_thread().depth() < deepest_recorded_call)
    return state.dispatcher->call(call_plain, function, arguments, nargsf, keyword_names);

  release_adopted(function);
  PyObject* result = call_plain(function, arguments, nargsf, keyword_names);
  if (PyFunction_Check(function)) adopt(function);
  return result;
}

struct Hook {
  PyObject base;
  vectorcallfunc vectorcall;
};

PyObject* call_hook(PyObject* /*hook*/, PyObject* const* arguments, size_t nargsf, PyObject* keyword_names) {
  if (PyVectorcall_NARGS(nargsf) != 1 || keyword_names != nullptr)
    return PyErr_Format(PyExc_TypeError, "expected one function");
  PyObject* function = arguments[0];
  // A hot loop may make the same closure again and again.
  static const PyObject* last_refused = nullptr;
  if (!PyFunction_Check(function) || function_of(function).func_code == last_refused)
    return Py_NewRef(function);

  PyObject* code = function_of(function).func_code;
  const bool suspends = (reinterpret_cast<PyCodeObject*>(code)->co_flags &
                         (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR)) != 0;
  if (state_of(function).is_let_go() || suspends) {
    last_refused = code;
  } else {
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
  if (PyType_Ready(&adopted_type) < 0 || PyDict_DelItemString(adopted_type.tp_dict, "__doc__") < 0)
    throw py::error_already_set();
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
