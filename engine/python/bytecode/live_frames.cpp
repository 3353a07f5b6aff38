#include "engine/python/bytecode/live_frames.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/core/activity.h"
#include "engine/python/bytecode/cursor.h"

namespace jitscope::python {
namespace {

using WayIn = Continuation::Kind;

/// One trip into CPython, through a continuation of each frame.
class Descent {
 public:
  Descent(LiveFrames& frames, WayIn innermost, bool recovers)
      : frames_(frames), innermost_(innermost), recovers_(recovers) {}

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
    if (!PyBool_Check(PyTuple_GET_ITEM(paused, Py_SIZE(paused) - 1))) {
      frames_.resize(depth + 1);
      recover(frames_[depth], paused);
      return {};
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
    way_in.recovers = recovers_ && way_in.has_handlers && !frame.code->needs_one_frame();
    const auto is_set = [](const py::object& object) { return static_cast<bool>(object); };
    const std::span locals = std::span(frame.locals).first(own_locals);
    const py::tuple items(std::ranges::count_if(locals, is_set) + frame.stack.size());
    PyObject** next = PySequence_Fast_ITEMS(items.ptr());
    for (const py::object& local : locals) {
      way_in.is_local_set += local ? '\1' : '\0';
      if (local) *next++ = Py_NewRef(local.ptr());
    }
    for (const py::object& item : frame.stack) way_in.is_null += item ? '\0' : '\1';
    for (; !frame.stack.empty(); frame.stack.pop_back()) {
      *next++ = frame.stack.back() ? frame.stack.back().release().ptr() : Py_NewRef(null_marker().ptr());
    }
    PyCell_Set(state.ptr(), items.ptr());
    const py::tuple closure(free_variables + 1);
    next = PySequence_Fast_ITEMS(closure.ptr());
    for (const py::object& cell : std::span(frame.locals).subspan(own_locals, free_variables)) {
      *next++ = Py_NewRef(cell.ptr());
    }
    *next = Py_NewRef(state.ptr());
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
      const py::handle item = PyTuple_GET_ITEM(paused.ptr(), position);
      frame.stack.push_back(py::reinterpret_borrow<py::object>(item.is(null_marker()) ? py::handle() : item));
    }
    if (still_waits) {
      frame.stack.pop_back();
      return;
    }
    if (kind == WayIn::pause) return;
    int next = frame.code->bytecode.end_of_group(frame.instruction);
    if (PyTuple_GET_ITEM(paused.ptr(), depth) == Py_True) {
      while (!(*frame.code)[frame.instruction].is_jump()) ++frame.instruction;
      next = (*frame.code)[frame.instruction].argument;
    }
    frame.instruction = next;
  }

  static void recover(LiveFrame& frame, PyObject* paused) {
    const Py_ssize_t depth = Py_SIZE(paused) - 2;
    for (Py_ssize_t position = 0; position < depth; ++position) {
      const py::handle item = PyTuple_GET_ITEM(paused, position);
      if (item.is(null_marker())) {
        frame.stack.emplace_back();
        continue;
      }
      // CPython may have begun the loop itself.
      py::object cursor = cursor_like(item);
      frame.stack.push_back(cursor ? std::move(cursor) : py::reinterpret_borrow<py::object>(item));
    }
    frame.locals.resize(frame.code->bytecode.locals);
    for (size_t local = 0; local < frame.locals.size(); ++local) {
      const py::handle value = PyTuple_GET_ITEM(PyTuple_GET_ITEM(paused, depth), local);
      frame.locals[local] =
          py::reinterpret_borrow<py::object>(value.is(null_marker()) ? py::handle() : value);
    }
    frame.instruction = py::handle(PyTuple_GET_ITEM(paused, depth + 1)).cast<int>();
  }

  LiveFrames& frames_;
  WayIn innermost_;
  bool recovers_;
  size_t depth_ = 0;
};

}  // namespace

py::object run_in_cpython(LiveFrames& frames, Continuation::Kind kind, bool recovers) {
  return Descent(frames, kind, recovers).enter(0);
}

}  // namespace jitscope::python
