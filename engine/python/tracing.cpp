#include "engine/python/tracing.h"

#include <algorithm>
#include <array>

#include "engine/python/numpy_api.h"

namespace jitscope::python {
namespace {

/// The places that `sys.monitoring` sets aside for a debugger and for a coverage tool.
class MonitoringTools {
 public:
  explicit MonitoringTools(py::handle monitoring)
      : get_tool_(monitoring.attr("get_tool")),
        ids_{monitoring.attr("DEBUGGER_ID"), monitoring.attr("COVERAGE_ID")} {}

  [[nodiscard]] bool is_any_in_use() const {
    return std::ranges::any_of(ids_, [&](const py::object& id) {
      const auto name = py::reinterpret_steal<py::object>(PyObject_CallOneArg(get_tool_.ptr(), id.ptr()));
      if (!name) PyErr_Clear();
      return name && !name.is_none();
    });
  }

 private:
  py::object get_tool_;
  std::array<py::object, 2> ids_;
};

/// Never destroyed, because the interpreter is gone by then.
const MonitoringTools* find_monitoring_tools() {
  PyObject* monitoring = PySys_GetObject("monitoring");
  return monitoring == nullptr ? nullptr : new MonitoringTools(monitoring);
}

}  // namespace

bool is_traced() {
  static const MonitoringTools* const tools = find_monitoring_tools();
  return PyThreadState_Get()->c_tracefunc != nullptr || (tools != nullptr && tools->is_any_in_use());
}

}  // namespace jitscope::python
