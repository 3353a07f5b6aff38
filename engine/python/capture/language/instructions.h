#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Applies an instruction that neither jumps nor returns to the innermost frame. `keyword_names` passes from
/// one instruction of a call to the next.
void execute(Tracer& tracer, const BytecodeInstruction& step, py::object& keyword_names);

}  // namespace jitscope::python
