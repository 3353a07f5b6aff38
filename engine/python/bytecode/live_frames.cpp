#include "engine/python/bytecode/live_frames.h"

#include <utility>

#include "engine/core/activity.h"

namespace jitscope::python {
namespace {

using WayIn = Continuation::Kind;

/// One trip into CPython, through a continuation of each frame.
class Descent {
 public:
  Descent(LiveFrames& frames, WayIn innermost) : frames_(frames), innermost_(innermost) {}

  /// Gives the frame's result if it ended, and otherwise null.
  py::object enter(size_t depth) {
    const bool is_innermost = depth + 1 == frames_.size();
    const WayIn kind = is_innermost ? innermost_ : WayIn::call;
    depth_ = depth;
    const py::object state = owned(PyCell_New(nullptr));
    py::object result = frames_[depth].code->taken_loop() == nullptr
                            ? run(frames_[depth], kind, state)
                            : run_borrowed(frames_[depth], kind, state);
    PyObject* paused = PyCell_GET(state.ptr());
    if (paused == nullptr) {
      frames_.resize(depth);
      return result;
    }
    take_up(frames_[depth], py::reinterpret_borrow<py::tuple>(paused), kind, depth + 1 < frames_.size());
    return {};
  }

 private:
  py::object run(LiveFrame& frame, WayIn kind, const py::object& state) {
    const py::object function = prepare(frame, kind, state);
    const ActivityScope in_python(ThreadActivity::of_this_thread(), {});
    return owned(frame.code->raw().co_argcount > 0 ? PyObject_CallOneArg(function.ptr(), Py_None)
                                                   : PyObject_CallNoArgs(function.ptr()));
  }

  /// An exception leaves the frame as its handler expects it, for the running frame to raise.
  py::object run_borrowed(LiveFrame& frame, WayIn kind, const py::object& state) {
    const HandledRange* handler = frame.code->bytecode.handler_of(frame.instruction);
    const auto depth =
        static_cast<ptrdiff_t>(std::min(handler == nullptr ? 0 : handler->depth(), frame.stack.size()));
    std::vector<py::object> kept(frame.stack.begin(), frame.stack.begin() + depth);
    try {
      return run(frame, kind, state);
    } catch (py::error_already_set& error) {
      frame.stack = std::move(kept);
      // The running frame will stand in the traceback in place of its copy.
      const auto* outermost = reinterpret_cast<PyTracebackObject*>(error.trace().ptr());
      const bool has_callees = outermost != nullptr && outermost->tb_next != nullptr;
      PyObject* callees = has_callees ? Py_NewRef(outermost->tb_next) : nullptr;
      // Without one to restore, newer releases of CPython keep the exception's own.
      PyException_SetTraceback(error.value().ptr(), has_callees ? callees : Py_None);
      PyErr_Restore(error.type().inc_ref().ptr(), error.value().inc_ref().ptr(), callees);
    }
    throw py::error_already_set();
  }

  /// What an outer frame negates to run the next one in.
  struct Stair {
    PyObject base;
    Descent* descent;
  };

  py::object new_stair() {
    static PyNumberMethods operators{.nb_negative = go_deeper};
    static PyTypeObject type{PyVarObject_HEAD_INIT(nullptr, 0) "jitscope.Stair", sizeof(Stair)};
    type.tp_as_number = &operators;
    if (PyType_Ready(&type) < 0) throw py::error_already_set();
    py::object stair = owned(PyType_GenericAlloc(&type, 0));
    reinterpret_cast<Stair*>(stair.ptr())->descent = this;
    return stair;
  }

  static PyObject* go_deeper(PyObject* stair) {
    Descent& self = *reinterpret_cast<Stair*>(stair)->descent;
    try {
      py::object result = self.enter(self.depth_ + 1);
      return result ? result.release().ptr() : Py_NewRef(Py_None);
    } catch (const std::exception&) {
      return set_python_error();
    }
  }

  py::object prepare(LiveFrame& frame, WayIn kind, const py::object& state) {
    if (kind == WayIn::call) frame.stack.push_back(new_stair());
    const size_t free_variables = frame.code->bytecode.free_variables;
    const size_t own_locals = frame.code->bytecode.locals - free_variables;
    Continuation way_in{kind, frame.instruction, {}, {}, frame.code->taken_loop() == nullptr};
    py::list items;
    for (size_t local = 0; local < own_locals; ++local) {
      way_in.is_local_set.push_back(static_cast<bool>(frame.locals[local]));
      if (frame.locals[local]) items.append(frame.locals[local]);
    }
    for (const py::object& item : frame.stack) way_in.is_null.push_back(!item);
    for (; !frame.stack.empty(); frame.stack.pop_back()) {
      items.append(frame.stack.back() ? py::handle(frame.stack.back()) : null_marker());
    }
    PyCell_Set(state.ptr(), py::tuple(items).ptr());
    py::tuple closure(free_variables + 1);
    for (size_t index = 0; index < free_variables; ++index) closure[index] = frame.locals[own_locals + index];
    closure[free_variables] = state;
    // Objects must die when the program lets go of them.
    if (kind == WayIn::finish) frame.locals.clear();
    py::object function = owned(
        PyFunction_New(frame.code->continuation(way_in).ptr(), PyFunction_GET_GLOBALS(frame.function.ptr())));
    if (PyFunction_SetClosure(function.ptr(), closure.ptr()) < 0) throw py::error_already_set();
    return function;
  }

  static void take_up(LiveFrame& frame, const py::tuple& paused, WayIn kind, bool still_waits) {
    const size_t depth = paused.size() - 1;
    for (size_t position = 0; position < depth; ++position) {
      const py::object item = paused[position];
      frame.stack.push_back(item.is(null_marker()) ? py::object() : item);
    }
    if (still_waits) {
      frame.stack.pop_back();
      return;
    }
    if (kind == WayIn::pause) return;
    int next = frame.code->bytecode.end_of_group(frame.instruction);
    if (paused[depth].ptr() == Py_True) {
      while (!(*frame.code)[frame.instruction].is_jump()) ++frame.instruction;
      next = (*frame.code)[frame.instruction].argument;
    }
    frame.instruction = next;
  }

  LiveFrames& frames_;
  WayIn innermost_;
  size_t depth_ = 0;
};

}  // namespace

py::object run_in_cpython(LiveFrames& frames, Continuation::Kind kind) {
  return Descent(frames, kind).enter(0);
}

}  // namespace jitscope::python
