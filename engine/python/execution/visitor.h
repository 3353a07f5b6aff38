#pragma once

#include <vector>

#include "engine/python/execution/transfers.h"
#include "engine/runtime/device/mirror.h"

namespace jitscope::python {

/// An input that does not live on a run's device, for the length of that run.
class Visitor {
 public:
  Visitor(Accelerator& accelerator, PyObject* input, DType dtype, bool is_written);

  void bring_back(Caller& caller);

  Mirror mirror;
  char* first_item = nullptr;

 private:
  PyObject* input_;
  char* home_ = nullptr;
  /// Set if others may write to the same memory meanwhile. The run then works on a copy, and only the items
  /// that it has changed go back.
  PooledBlock before_;
  PooledBlock after_;
};

}  // namespace jitscope::python
