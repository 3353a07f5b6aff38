// loop_stops.h on CPython 3.11.

#include "engine/python/bytecode/loop_stops.h"

#if PY_MINOR_VERSION == 11

#include <internal/pycore_frame.h>

#include <algorithm>
#include <utility>

#include "engine/python/bytecode/loop_pads.h"

namespace jitscope::python {

namespace py = pybind11;

/// The last constant of padded code.
struct LoopStops::Way {
  PyObject base;
  PyObject* unpadded;
  /// Null while no loop is armed.
  LoopStops* stops;

  static PyTypeObject& type() {
    static PyNumberMethods operators{.nb_bool = pass_through};
    static PyTypeObject described = [] {
      PyTypeObject own{PyVarObject_HEAD_INIT(nullptr, 0) "jitscope.LoopGate", sizeof(Way)};
      own.tp_as_number = &operators;
      own.tp_dealloc = [](PyObject* object) {
        Py_XDECREF(reinterpret_cast<Way*>(object)->unpadded);
        Py_TYPE(object)->tp_free(object);
      };
      return own;
    }();
    return described;
  }

  static Way* of(PyObject* code) {
    PyObject* constants = reinterpret_cast<PyCodeObject*>(code)->co_consts;
    const Py_ssize_t count = PyTuple_GET_SIZE(constants);
    PyObject* last = count == 0 ? Py_None : PyTuple_GET_ITEM(constants, count - 1);
    return Py_IS_TYPE(last, &type()) ? reinterpret_cast<Way*>(last) : nullptr;
  }

  /// The frame is at the last instruction of a pad, or at the head after it.
  static size_t loop_at(const LoopStops& stops, int head_unit) {
    const auto leads_there = [&](const NativeInstruction& jump) {
      return jump.unit + 1 - jump.argument == head_unit;
    };
    const auto found = std::ranges::find_if(stops.loops_, [&](const LoopStatement& loop) {
      return std::ranges::any_of(loop.back_jumps, leads_there);
    });
    return found - stops.loops_.begin();
  }

  static int pass_through(PyObject* object) {
    LoopStops* const stops = reinterpret_cast<Way*>(object)->stops;
    PyThreadState& thread = *PyThreadState_Get();
    const RunningFrame frame = RunningFrame::innermost(thread);
    if (stops == nullptr || !frame || frame.code() != stops->code_.ptr()) return 0;
    const size_t loop = loop_at(*stops, frame.unit() + 1);
    if (loop == stops->loops_.size()) return 0;
    const bool is_traced = thread.c_tracefunc != nullptr || thread.tracing != 0;
    const LoopWatcher::Answer answer =
        is_traced ? LoopWatcher::Answer::disarm : stops->watcher_.arrive(loop, frame);
    if (answer == LoopWatcher::Answer::disarm) stops->disarm(loop);
    if (answer != LoopWatcher::Answer::stop) return 0;
    // Only around a trace function does CPython save a frame's stack, and read back where it goes on.
    PyFrameObject* const frame_object = PyEval_GetFrame();
    if (frame_object == nullptr) return 0;
    frame_object->f_trace_opcodes = 1;
    thread.c_tracefunc = stop_once;
    thread.cframe->use_tracing = 255;
    return 0;
  }

  static int stop_once(PyObject* /*unused*/, PyFrameObject* frame_object, int /*event*/,
                       PyObject* /*unused*/) {
    PyThreadState& thread = *PyThreadState_Get();
    thread.c_tracefunc = nullptr;
    frame_object->f_trace_opcodes = 0;
    frame_object->f_lineno = 0;
    const RunningFrame frame = RunningFrame::innermost(thread);
    LoopStops& stops = *of(frame.code())->stops;
    PyThreadState_LeaveTracing(&thread);
    const bool goes_on = stops.watcher_.stop(loop_at(stops, frame.unit()), frame);
    PyThreadState_EnterTracing(&thread);
    return goes_on ? 0 : -1;
  }
};

py::object with_pads(py::handle code) {
  using Way = LoopStops::Way;
  // Such code may compare its frame's code with its function's.
  const bool knows_its_code = code.attr("co_names").contains("f_code");
  if (Way::of(code.ptr()) != nullptr || knows_its_code || !has_loop_statement(code)) {
    return py::reinterpret_borrow<py::object>(code);
  }
  if (PyType_Ready(&Way::type()) < 0) throw py::error_already_set();
  const auto gate = py::reinterpret_steal<py::object>(PyType_GenericAlloc(&Way::type(), 0));
  if (!gate) throw py::error_already_set();
  reinterpret_cast<Way*>(gate.ptr())->unpadded = code.inc_ref().ptr();
  return encode_pads(code, gate);
}

PyObject* without_pads(PyObject* code) {
  const LoopStops::Way* gate = LoopStops::Way::of(code);
  return gate == nullptr ? code : gate->unpadded;
}

// Decoding also makes CPython keep `co_code` as it is before any loop is armed.
LoopStops::LoopStops(py::handle code, LoopWatcher& watcher)
    : code_(py::reinterpret_borrow<py::object>(code)), watcher_(watcher) {
  if (Way::of(code.ptr()) != nullptr && has_loop_statement(code)) loops_ = find_loop_statements(decode(code));
  is_armed_.resize(loops_.size());
}

LoopStops::~LoopStops() { give_up_the_code(); }

void LoopStops::arm(size_t loop) {
  if (is_armed_[loop]) return;
  Way& gate = *Way::of(code_.ptr());
  if (gate.stops != nullptr && gate.stops != this) gate.stops->give_up_the_code();
  gate.stops = this;
  is_armed_[loop] = has_the_code_ = true;
  for (const NativeInstruction& jump : loops_[loop].back_jumps) {
    aim_back_jump(code_, jump.unit, jump.argument, true);
  }
}

void LoopStops::disarm(size_t loop) {
  if (!is_armed_[loop]) return;
  is_armed_[loop] = false;
  for (const NativeInstruction& jump : loops_[loop].back_jumps) {
    aim_back_jump(code_, jump.unit, jump.argument, false);
  }
}

void LoopStops::give_up_the_code() {
  if (!std::exchange(has_the_code_, false)) return;
  for (size_t loop = 0; loop < loops_.size(); ++loop) disarm(loop);
  Way::of(code_.ptr())->stops = nullptr;
}

}  // namespace jitscope::python

#endif
