#pragma once

#include "engine/core/precision.h"

namespace jitscope::python {

/// While any lives, ops on NumPy arrays pass through a hook. It sends to the executor those that mixed
/// precision covers, on the threads where it does, and leaves the rest to NumPy.
///
/// Wrapping a call's arguments in tensors would be simpler. But it would miss globals and attributes, and
/// leave tensors in whatever the function stores.
class Interception {
 public:
  Interception();
  Interception(const Interception&) = delete;
  Interception& operator=(const Interception&) = delete;
  ~Interception();
};

/// An `autocast` block of this thread begins, or the latest one ends.
void enter_autocast(Precision precision);
void leave_autocast();

}  // namespace jitscope::python
