#include "engine/python/bytecode/recursion.h"

#include <utility>

namespace jitscope::python {

pybind11::object run_as_outermost(pybind11::handle code, pybind11::handle globals) {
  if (!PyCode_Check(code.ptr()) || !PyDict_Check(globals.ptr())) {
    throw pybind11::type_error("expected a code object and a dict");
  }
  PyThreadState& thread = *PyThreadState_Get();
#if PY_MINOR_VERSION < 13
  auto*& innermost = thread.cframe->current_frame;
#else
  auto*& innermost = thread.current_frame;
#endif
  const int levels_used = Py_GetRecursionLimit() - python_levels_left(thread);
  auto* const caller = std::exchange(innermost, nullptr);
  PyObject* result = nullptr;
  {
    const SpareLevels spare(thread, levels_used);
    result = PyEval_EvalCode(code.ptr(), globals.ptr(), globals.ptr());
  }
  innermost = caller;
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace jitscope::python
