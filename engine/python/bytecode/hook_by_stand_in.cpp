// hooked_code.h on CPython 3.11.

#include "engine/python/bytecode/hooked_code.h"

#if PY_MINOR_VERSION == 11

#include <internal/pycore_frame.h>

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "engine/python/bytecode/exception_table.h"
#include "engine/python/bytecode/line_table.h"
#include "engine/python/bytecode/loop_pads.h"
#include "engine/python/bytecode/opcodes_311.h"
#include "engine/python/bytecode/recursion.h"

namespace jitscope::python {

namespace py = pybind11;

/// It is never destroyed, and owns what it points to. It is also the *gate*: the last constant of the
/// stand-in, which asks `bool(gate)` whether the hook takes the call, and then returns `+gate`.
struct CallHook::Site {
  PyObject base;
  CallHook* hook;
  PyObject* stand_in;
  /// The code as it was compiled, but with stand-ins for the functions that it defines.
  PyObject* running;
  /// The same with the pads of its loops. It is what frames have.
  PyObject* padded;
  /// The names of the keyword-only parameters; null if there are none.
  PyObject* keyword_only;
  /// Where the code around it holds the stand-in.
  PyObject** constant;
};

namespace {

using Gate = CallHook::Site;

PyTypeObject gate_type{PyVarObject_HEAD_INIT(nullptr, 0)};

PyFunctionObject& raw_function(PyObject* function) { return *reinterpret_cast<PyFunctionObject*>(function); }

Gate* gate_of(PyObject* code) {
  PyObject* constants = reinterpret_cast<PyCodeObject*>(code)->co_consts;
  const Py_ssize_t count = PyTuple_GET_SIZE(constants);
  PyObject* last = count == 0 ? Py_None : PyTuple_GET_ITEM(constants, count - 1);
  return Py_IS_TYPE(last, &gate_type) ? reinterpret_cast<Gate*>(last) : nullptr;
}

/// Code as it was compiled, and what functions have in its place.
struct Substitutes {
  std::unordered_map<PyObject*, PyObject*> by_original;
  std::unordered_map<PyObject*, PyObject*> originals;

  static Substitutes& shared() {
    static Substitutes& substitutes = *new Substitutes;
    return substitutes;
  }
};

PyGetSetDef plain_code_attribute;

PyObject* get_original_code(PyObject* function, void* closure) {
  PyObject* code = plain_code_attribute.get(function, closure);
  if (code == nullptr) return nullptr;
  Py_SETREF(code, Py_NewRef(code_as_compiled(code)));
  return code;
}

int set_substitute_code(PyObject* function, PyObject* code, void* closure) {
  const auto& substitutes = Substitutes::shared().by_original;
  const auto found = substitutes.find(code);
  return plain_code_attribute.set(function, found == substitutes.end() ? code : found->second, closure);
}

/// CPython tells a tracer or a profiler of the end of a stand-in's frame, though not of its start. So this
/// takes its place until then.
template <Py_tracefunc PyThreadState::* tool>
class HiddenEnd {
 public:
  static void arrange(PyThreadState& thread) {
    if (thread.*tool != nullptr && thread.*tool != filter) real() = std::exchange(thread.*tool, filter);
  }

 private:
  static Py_tracefunc& real() {
    thread_local Py_tracefunc function = nullptr;
    return function;
  }

  static int filter(PyObject* object, PyFrameObject* frame, int event, PyObject* argument) {
    if (!_PyFrame_IsIncomplete(frame->f_frame)) return real()(object, frame, event, argument);
    if (event == PyTrace_RETURN) PyThreadState_Get()->*tool = real();
    return 0;
  }
};

/// For a function with `*args` or `**kwargs`, which the frame holds packed.
[[gnu::noinline]] PyObject* call_spread_out(const Gate& gate, _PyInterpreterFrame& frame) {
  const PyCodeObject& code = *frame.f_code;
  PyObject* const* const keyword_only = frame.localsplus + code.co_argcount;
  PyObject* const* packed = keyword_only + code.co_kwonlyargcount;
  PyObject* const extra = (code.co_flags & CO_VARARGS) != 0 ? *packed++ : nullptr;
  PyObject* const keywords = (code.co_flags & CO_VARKEYWORDS) != 0 ? *packed : nullptr;
  const Py_ssize_t positional = code.co_argcount + (extra == nullptr ? 0 : PyTuple_GET_SIZE(extra));
  const Py_ssize_t named = code.co_kwonlyargcount + (keywords == nullptr ? 0 : PyDict_GET_SIZE(keywords));
  const auto arguments = py::reinterpret_steal<py::object>(PyTuple_New(positional + named));
  const auto names = py::reinterpret_steal<py::object>(PyTuple_New(named));
  if (!arguments || !names) return nullptr;

  PyObject** next = PySequence_Fast_ITEMS(arguments.ptr());
  PyObject** next_name = PySequence_Fast_ITEMS(names.ptr());
  for (Py_ssize_t index = 0; index < positional; ++index) {
    *next++ = Py_NewRef(index < code.co_argcount ? frame.localsplus[index]
                                                 : PyTuple_GET_ITEM(extra, index - code.co_argcount));
  }
  for (int index = 0; index < code.co_kwonlyargcount; ++index) {
    *next_name++ = Py_NewRef(PyTuple_GET_ITEM(gate.keyword_only, index));
    *next++ = Py_NewRef(keyword_only[index]);
  }
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t cursor = 0; keywords != nullptr && PyDict_Next(keywords, &cursor, &name, &value) != 0;) {
    *next_name++ = Py_NewRef(name);
    *next++ = Py_NewRef(value);
  }
  return gate.hook->call(reinterpret_cast<PyObject*>(frame.f_func), PySequence_Fast_ITEMS(arguments.ptr()),
                         positional, named == 0 ? nullptr : names.ptr());
}

/// Null if something other than its stand-in has got hold of the gate.
_PyInterpreterFrame* frame_at(const Gate& gate, const PyThreadState& thread) {
  _PyInterpreterFrame* frame = thread.cframe->current_frame;
  const bool is_there = frame != nullptr && reinterpret_cast<PyObject*>(frame->f_code) == gate.stand_in &&
                        _PyFrame_IsIncomplete(frame);
  return is_there ? frame : nullptr;
}

int is_open(PyObject* object) {
  const Gate& gate = *reinterpret_cast<Gate*>(object);
  if (!gate.hook->is_let_go()) return gate.hook->takes_call() ? 1 : 0;
  if (_PyInterpreterFrame* frame = frame_at(gate, *PyThreadState_Get())) {
    gate.hook->release(reinterpret_cast<PyObject*>(frame->f_func));
  }
  return 0;
}

PyObject* go_through(PyObject* object) {
  const Gate& gate = *reinterpret_cast<Gate*>(object);
  PyThreadState& thread = *PyThreadState_Get();
  _PyInterpreterFrame* const frame = frame_at(gate, thread);
  if (frame == nullptr) return PyErr_Format(PyExc_TypeError, "this is no operand");
  const SpareLevels of_the_stand_in(thread, 1);
  // Not all that walks the stack skips a frame that has not started.
  thread.cframe->current_frame = frame->previous;
  PyObject* const result =
      (frame->f_code->co_flags & (CO_VARARGS | CO_VARKEYWORDS)) != 0
          ? call_spread_out(gate, *frame)
          : gate.hook->call(reinterpret_cast<PyObject*>(frame->f_func), frame->localsplus,
                            frame->f_code->co_argcount, gate.keyword_only);
  thread.cframe->current_frame = frame;
  if (thread.cframe->use_tracing != 0) [[unlikely]] {
    HiddenEnd<&PyThreadState::c_tracefunc>::arrange(thread);
    HiddenEnd<&PyThreadState::c_profilefunc>::arrange(thread);
  }
  return result;
}

void prepare_interpreter() {
  static PyNumberMethods operators{.nb_positive = go_through, .nb_bool = is_open};
  gate_type.tp_name = "jitscope.Gate";
  gate_type.tp_basicsize = sizeof(Gate);
  gate_type.tp_as_number = &operators;
  if (PyType_Ready(&gate_type) < 0) throw py::error_already_set();

  static PyGetSetDef code_attribute{"__code__", get_original_code, set_substitute_code};
  auto* descriptor =
      reinterpret_cast<PyGetSetDescrObject*>(PyDict_GetItemString(PyFunction_Type.tp_dict, "__code__"));
  plain_code_attribute = *std::exchange(descriptor->d_getset, &code_attribute);
}

py::object encode_stand_in(py::handle code, const Gate& gate) {
  using namespace py::literals;
  using namespace op311;
  const auto unit = [](int instruction, size_t argument = 0) {
    return std::string{static_cast<char>(instruction), static_cast<char>(argument & 255)};
  };
  const py::tuple constants = code.attr("co_consts");
  std::string load = unit(load_const, constants.size());
  for (size_t high = constants.size() >> 8; high != 0; high >>= 8) load.insert(0, unit(extended_arg, high));
  const std::string call = load + unit(unary_positive) + unit(return_value);
  const std::string prologue = load + unit(pop_jump_forward_if_false, call.size() / 2) + call;
  const size_t units = prologue.size() / 2;
  return code.attr("replace")(
      "co_code"_a = py::bytes(prologue + code.attr("co_code").cast<std::string>()),
      "co_consts"_a = constants + py::make_tuple(py::handle(const_cast<PyObject*>(&gate.base))),
      "co_stacksize"_a = reinterpret_cast<PyCodeObject*>(code.ptr())->co_stacksize + 1,
      "co_exceptiontable"_a =
          py::bytes(shifted_exception_table(read_exception_table(code), static_cast<int>(units))),
      "co_linetable"_a =
          py::bytes(std::string(units, unit_without_a_line) + code.attr("co_linetable").cast<std::string>()));
}

PyObject* new_stand_in(py::handle padded, std::unique_ptr<CallHook> hook) {
  const py::handle running = without_pads(padded.ptr());
  auto* gate = reinterpret_cast<Gate*>(PyType_GenericAlloc(&gate_type, 0));
  if (gate == nullptr) throw py::error_already_set();
  const auto& code = *reinterpret_cast<PyCodeObject*>(running.ptr());
  if (code.co_kwonlyargcount > 0) {
    gate->keyword_only = PyTuple_GetSlice(code.co_localsplusnames, code.co_argcount,
                                          code.co_argcount + code.co_kwonlyargcount);
    if (gate->keyword_only == nullptr) throw py::error_already_set();
  }
  gate->running = running.inc_ref().ptr();
  gate->padded = padded.inc_ref().ptr();
  gate->stand_in = encode_stand_in(running, *gate).release().ptr();
  gate->hook = hook.release();
  gate->hook->site = gate;
  return gate->stand_in;
}

/// Null if it has none.
PyObject* known_substitute(PyObject* code) {
  const auto& substitutes = Substitutes::shared().by_original;
  const auto found = substitutes.find(code);
  return found == substitutes.end() ? nullptr : found->second;
}

py::object substitute_for(py::handle code, const HookChooser& choose) {
  if (PyObject* known = known_substitute(code.ptr())) return py::reinterpret_borrow<py::object>(known);
  HookChoice choice = choose(code);
  auto running = py::reinterpret_borrow<py::object>(code);
  if (choice.looks_inside) running = hook_code_inside(code, choose);
  if (!choice.hook && running.is(code)) return running;
  PyObject* substitute = choice.hook ? new_stand_in(running, std::move(choice.hook)) : running.ptr();
  Substitutes::shared().by_original[code.inc_ref().ptr()] = substitute;
  Substitutes::shared().originals[without_pads(running.inc_ref().ptr())] = code.ptr();
  return py::reinterpret_borrow<py::object>(substitute);
}

}  // namespace

void CallHook::let_go() {
  is_let_go_ = true;
  // So that a loop which makes closures pays nothing either.
  if (site->constant != nullptr) Py_SETREF(*site->constant, Py_NewRef(site->padded));
}

void CallHook::take_up_again() {
  is_let_go_ = false;
  if (site->constant != nullptr) Py_SETREF(*site->constant, Py_NewRef(site->stand_in));
  for (const py::object& function : take_released()) {
    PyFunctionObject& raw = raw_function(function.ptr());
    if (raw.func_code != site->padded) continue;
    raw.func_version = 0;
    Py_SETREF(raw.func_code, Py_NewRef(site->stand_in));
  }
}

py::object hook_code_inside(py::handle module_code, const HookChooser& choose) {
  if (gate_type.tp_name == nullptr) prepare_interpreter();
  py::list constants;
  bool has_changed = false;
  for (const py::handle constant : module_code.attr("co_consts")) {
    const auto original = py::reinterpret_borrow<py::object>(constant);
    const py::object substitute = PyCode_Check(original.ptr()) ? substitute_for(original, choose) : original;
    has_changed = has_changed || !substitute.is(original);
    constants.append(substitute);
  }
  if (!has_changed) return with_pads(module_code);
  py::object running = with_pads(module_code.attr("replace")(py::arg("co_consts") = py::tuple(constants)));
  PyObject* held = Py_NewRef(reinterpret_cast<PyCodeObject*>(running.ptr())->co_consts);
  for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(held); ++index) {
    PyObject*& constant = PySequence_Fast_ITEMS(held)[index];
    Gate* gate = PyCode_Check(constant) ? gate_of(constant) : nullptr;
    if (gate != nullptr && gate->constant == nullptr) gate->constant = &constant;
  }
  return running;
}

void hook_existing(PyObject* function) {
  PyObject* substitute = known_substitute(PyFunction_GET_CODE(function));
  if (substitute == nullptr) return;
  raw_function(function).func_version = 0;
  Py_SETREF(raw_function(function).func_code, Py_NewRef(substitute));
}

void hook_running_frames() {
  _PyInterpreterFrame* callee = PyThreadState_Get()->cframe->current_frame;
  for (; callee != nullptr && callee->previous != nullptr; callee = callee->previous) {
    _PyInterpreterFrame& frame = *callee->previous;
    PyObject* substitute = known_substitute(reinterpret_cast<PyObject*>(frame.f_code));
    if (substitute == nullptr || frame.owner != FRAME_OWNED_BY_THREAD) continue;
    const Gate* gate = gate_of(substitute);
    auto* padded = reinterpret_cast<PyCodeObject*>(gate == nullptr ? substitute : gate->padded);
    if (!callee->is_entry) {
      // CPython reads the code and the place anew when a call that took no C stack returns. A pad fits the
      // frame's stack, since every loop pushes something at its head.
      const int unit = end_among_pads(reinterpret_cast<PyObject*>(padded), _PyInterpreterFrame_LASTI(&frame));
      frame.prev_instr = _PyCode_CODE(padded) + unit - 1;
      // The old code lives on among the substitutes.
      Py_SETREF(frame.f_code, reinterpret_cast<PyCodeObject*>(Py_NewRef(padded)));
    } else if ((frame.f_code->co_flags & CO_OPTIMIZED) == 0) {
      PyObject* constants = frame.f_code->co_consts;
      for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(constants); ++index) {
        Py_SETREF(PySequence_Fast_ITEMS(constants)[index],
                  Py_NewRef(PyTuple_GET_ITEM(padded->co_consts, index)));
      }
    }
  }
}

CallHook* hook_of(PyObject* object) {
  const Gate* gate = PyFunction_Check(object) ? gate_of(PyFunction_GET_CODE(object)) : nullptr;
  return gate == nullptr ? nullptr : gate->hook;
}

void unhook(PyObject* object) {
  const CallHook* hook = hook_of(object);
  if (hook == nullptr) return;
  raw_function(object).func_version = 0;
  Py_SETREF(raw_function(object).func_code, Py_NewRef(hook->site->padded));
}

PyObject* call_unhooked(PyObject* function, PyObject* const* arguments, size_t nargsf,
                        PyObject* keyword_names) {
  // A frame takes its code from a function. All the arguments are there, so this one needs no defaults.
  PyObject* const twin = PyType_GenericAlloc(&PyFunction_Type, 0);
  if (twin == nullptr) return nullptr;
  const PyFunctionObject& original = raw_function(function);
  for (const auto part :
       {&PyFunctionObject::func_globals, &PyFunctionObject::func_builtins, &PyFunctionObject::func_name,
        &PyFunctionObject::func_qualname, &PyFunctionObject::func_closure}) {
    raw_function(twin).*part = Py_XNewRef(original.*part);
  }
  // A tracer may know the function by its bytecode, and no loop is stopped under one.
  const Gate* gate = gate_of(original.func_code);
  const bool wants_pads = gate != nullptr && PyThreadState_Get()->c_tracefunc == nullptr;
  raw_function(twin).func_code = Py_NewRef(wants_pads ? gate->padded : code_of(function));
  raw_function(twin).vectorcall = _PyFunction_Vectorcall;
  PyObject* const result = _PyFunction_Vectorcall(twin, arguments, nargsf, keyword_names);
  Py_DECREF(twin);
  return result;
}

PyObject* code_behind(PyObject* code) {
  const Gate* gate = gate_of(code);
  return gate == nullptr ? without_pads(code) : gate->running;
}

PyObject* code_as_compiled(PyObject* code) {
  const auto& originals = Substitutes::shared().originals;
  const auto found = originals.find(code_behind(code));
  return found == originals.end() ? code_behind(code) : found->second;
}

py::object make_stoppable(PyObject* function) {
  if (const CallHook* hook = hook_of(function)) return py::reinterpret_borrow<py::object>(hook->site->padded);
  py::object padded = with_pads(PyFunction_GET_CODE(function));
  if (padded.ptr() == PyFunction_GET_CODE(function)) return padded;
  if (gate_type.tp_name == nullptr) prepare_interpreter();
  raw_function(function).func_version = 0;
  Py_SETREF(raw_function(function).func_code, padded.inc_ref().ptr());
  return padded;
}

}  // namespace jitscope::python

#endif
