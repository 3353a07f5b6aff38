#pragma once

#include <pybind11/critical_section.h>
#include <pybind11/pybind11.h>

/// Dispatch relies on the interpreter lock. So that a program's threads stay parallel without one, the engine
/// then takes none of its functions and loops, and only samples it.
namespace jitscope::python {

#ifdef Py_GIL_DISABLED
inline constexpr bool is_free_threaded = true;
#else
inline constexpr bool is_free_threaded = false;
#endif

/// Stands in for the interpreter lock around settings and recordings. With such a lock, it does nothing.
class EngineLock {
  pybind11::scoped_critical_section section_{Py_None};
};

/// For a binding.
using Locked = pybind11::call_guard<EngineLock>;

}  // namespace jitscope::python
