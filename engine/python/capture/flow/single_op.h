#pragma once

#include <functional>
#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

struct SingleOpCapture {
  /// They leave every extent and stride free.
  Guards guards;
  /// It has no graph if the op was refused. Its last exit returns the result; the others are failed checks.
  CapturedGraph captured;
  Reason refusal;
};

/// Captures one op on the call in the slots. `trace` is given its arguments.
SingleOpCapture capture_single_op(Slots& slots, const std::function<Var(Tracer&, const Arguments&)>& trace);

}  // namespace jitscope::python
