#include "engine/python/dispatch/tracing.h"

#include "engine/python/api/numpy_api.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// The places that `sys.monitoring` sets aside for each kind of tool.
class MonitoringTools {
 public:
  explicit MonitoringTools(py::handle monitoring)
      : get_tool_(monitoring.attr("get_tool")),
        debugger_(monitoring.attr("DEBUGGER_ID")),
        coverage_(monitoring.attr("COVERAGE_ID")),
        profiler_(monitoring.attr("PROFILER_ID")) {
    if (PyCFunction_Check(get_tool_.ptr()) && PyCFunction_GET_FLAGS(get_tool_.ptr()) == METH_O) {
      call_ = PyCFunction_GET_FUNCTION(get_tool_.ptr());
      first_ = PyCFunction_GET_SELF(get_tool_.ptr());
    }
  }

  [[nodiscard]] bool follow_lines() const { return is_in_use(debugger_) || is_in_use(coverage_); }
  [[nodiscard]] bool follow_calls() const { return is_in_use(profiler_); }

 private:
  [[nodiscard]] bool is_in_use(const py::object& id) const {
    const auto name = py::reinterpret_steal<py::object>(call_(first_, id.ptr()));
    if (!name) PyErr_Clear();
    return name && !name.is_none();
  }

  py::object get_tool_;
  py::object debugger_;
  py::object coverage_;
  py::object profiler_;
  /// Each call asks three times, so it goes straight to the C function.
  PyCFunction call_ = PyObject_CallOneArg;
  PyObject* first_ = get_tool_.ptr();
};

/// Never destroyed, because the interpreter is gone by then.
const MonitoringTools* find_monitoring_tools() {
  PyObject* monitoring = PySys_GetObject("monitoring");
  return monitoring == nullptr ? nullptr : new MonitoringTools(monitoring);
}

}  // namespace

std::optional<Why> why_watched() {
  static const MonitoringTools* const tools = find_monitoring_tools();
  const PyThreadState& thread = *PyThreadState_Get();
  if (thread.c_tracefunc != nullptr || (tools != nullptr && tools->follow_lines())) {
    return Why::debugger;
  }
  const bool is_profiled = thread.c_profilefunc != nullptr || (tools != nullptr && tools->follow_calls());
  return is_profiled ? std::optional(Why::profiler) : std::nullopt;
}

}  // namespace jitscope::python
