#pragma once

#include "engine/core/precision.h"

namespace jitscope::python {

/// An `autocast` block of this thread begins, or the latest one ends.
void enter_autocast(Precision precision);
void leave_autocast();

}  // namespace jitscope::python
