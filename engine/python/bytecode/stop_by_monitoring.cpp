// loop_stops.h from CPython 3.12.

#include "engine/python/bytecode/loop_stops.h"

#if PY_MINOR_VERSION >= 12

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace jitscope::python {

namespace py = pybind11;

/// Our place among the tools of `sys.monitoring`. It is never destroyed.
struct LoopStops::Way {
  py::object monitoring = py::reinterpret_borrow<py::object>(PySys_GetObject("monitoring"));
  py::object disable = monitoring.attr("DISABLE");
  py::object jump_event = monitoring.attr("events").attr("JUMP");
  /// -1 if other tools have taken all that would do.
  int tool = -1;
  std::unordered_map<PyObject*, LoopStops*> by_code;

  Way() {
    static PyMethodDef callback{"jitscope", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(see_jump)),
                                METH_FASTCALL, nullptr};
    // The first is set aside for optimisers, and the others for nobody.
    for (const int id : {5, 4, 3}) {
      if (tool < 0 && monitoring.attr("get_tool")(id).is_none()) tool = id;
    }
    if (tool < 0) return;
    monitoring.attr("use_tool_id")(tool, "jitscope");
    monitoring.attr("register_callback")(
        tool, jump_event, py::reinterpret_steal<py::object>(PyCFunction_New(&callback, nullptr)));
  }

  static Way& shared() {
    static Way* way = nullptr;
    if (way == nullptr) way = new Way;
    return *way;
  }

  static PyObject* see_jump(PyObject* /*unused*/, PyObject* const* arguments, Py_ssize_t count) {
    const Way& way = shared();
    PyThreadState& thread = *PyThreadState_Get();
    const RunningFrame frame = RunningFrame::innermost(thread);
    const auto found = way.by_code.find(count == 3 && frame ? frame.code() : nullptr);
    if (found == way.by_code.end() || found->first != arguments[0]) return way.disable.inc_ref().ptr();
    LoopStops& stops = *found->second;
    const auto unit = static_cast<int>(PyLong_AsLong(arguments[1]) / 2);
    const auto is_its_own = [&](const LoopStatement& each) {
      return std::ranges::count(each.back_jumps, unit, &NativeInstruction::unit) > 0;
    };
    const auto loop =
        static_cast<size_t>(std::ranges::find_if(stops.loops_, is_its_own) - stops.loops_.begin());
    if (loop == stops.loops_.size() || !stops.is_armed_[loop]) return way.disable.inc_ref().ptr();
    switch (stops.watcher_.arrive(loop, frame)) {
      case LoopWatcher::Answer::go_on: Py_RETURN_NONE;
      case LoopWatcher::Answer::disarm: stops.disarm(loop); return way.disable.inc_ref().ptr();
      case LoopWatcher::Answer::stop: break;
    }
    // What runs from here is the program, which tools must see.
    PyThreadState_LeaveTracing(&thread);
    const int event = std::exchange(thread.what_event, -1);
    const bool goes_on = stops.watcher_.stop(loop, frame);
    thread.what_event = event;
    PyThreadState_EnterTracing(&thread);
    return goes_on ? Py_NewRef(Py_None) : nullptr;
  }
};

LoopStops::LoopStops(py::handle code, LoopWatcher& watcher)
    : code_(py::reinterpret_borrow<py::object>(code)), watcher_(watcher) {
  if (has_loop_statement(code)) loops_ = find_loop_statements(decode(code));
  is_armed_.resize(loops_.size());
}

LoopStops::~LoopStops() { give_up_the_code(); }

void LoopStops::arm(size_t loop) {
  Way& way = Way::shared();
  if (is_armed_[loop] || way.tool < 0) return;
  if (const auto other = way.by_code.find(code_.ptr()); other != way.by_code.end() && other->second != this) {
    other->second->give_up_the_code();
  }
  way.by_code[code_.ptr()] = this;
  is_armed_[loop] = has_the_code_ = true;
  // Only turning the event off and on brings back the jumps that were disabled.
  way.monitoring.attr("set_local_events")(way.tool, code_, 0);
  way.monitoring.attr("set_local_events")(way.tool, code_, way.jump_event);
}

// Each of its jumps is disabled when it is next taken.
void LoopStops::disarm(size_t loop) { is_armed_[loop] = false; }

void LoopStops::give_up_the_code() {
  if (!std::exchange(has_the_code_, false)) return;
  is_armed_.assign(loops_.size(), false);
  Way::shared().by_code.erase(code_.ptr());
}

}  // namespace jitscope::python

#endif
