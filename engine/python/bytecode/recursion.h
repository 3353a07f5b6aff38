#pragma once

#include <pybind11/pybind11.h>

#include <algorithm>

/// The interpreter's count towards its recursion limit, of which the engine must use nothing up.
namespace jitscope::python {

inline int& python_levels_left(PyThreadState& thread) {
#if PY_MINOR_VERSION == 11
  return thread.recursion_remaining;
#else
  return thread.py_recursion_remaining;
#endif
}

/// How many more frames fit, if each is entered from C.
inline int levels_left() {
  PyThreadState& thread = *PyThreadState_Get();
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
  constexpr int native_levels_per_frame = 4;
  return std::min(thread.py_recursion_remaining, thread.c_recursion_remaining / native_levels_per_frame);
#else
  return python_levels_left(thread);
#endif
}

/// Gives back, while it lives, levels that the program would not have used.
class SpareLevels {
 public:
  SpareLevels(PyThreadState& thread, int levels) : left_(python_levels_left(thread)), levels_(levels) {
    left_ += levels_;
  }
  SpareLevels(const SpareLevels&) = delete;
  SpareLevels& operator=(const SpareLevels&) = delete;
  ~SpareLevels() { left_ -= levels_; }

 private:
  int& left_;
  int levels_;
};

/// Runs a module's code as the interpreter runs a script: with no frame above it, and all of the limit left.
pybind11::object run_as_outermost(pybind11::handle code, pybind11::handle globals);

}  // namespace jitscope::python
