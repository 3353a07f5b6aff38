#pragma once

#include <optional>

#include "engine/reasons/reason.h"

namespace jitscope::python {

/// Nothing unless a debugger, a coverage tool or a profiler follows this thread's lines or calls, which a
/// graph would hide from it.
std::optional<Why> why_watched();

}  // namespace jitscope::python
