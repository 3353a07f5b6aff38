#pragma once

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// While it lives, a warning on this thread is an exception. A warning from inside a graph would name the
/// wrong line and come out of order, so Python makes that call again.
class WarningTrap {
 public:
  WarningTrap();
  WarningTrap(const WarningTrap&) = delete;
  WarningTrap& operator=(const WarningTrap&) = delete;
  ~WarningTrap();

 private:
  py::object filters_;
  PyObject* trap_;
  bool was_set_;
};

}  // namespace jitscope::python
