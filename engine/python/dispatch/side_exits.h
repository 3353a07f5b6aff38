#pragma once

#include "engine/python/dispatch/unit.h"

/// What Python does after an exit of a graph. Both give the function's result, or null if frames are left.
namespace jitscope::python {

py::object do_pythons_part(LiveFrames& frames, ExitPlan::Kind kind);
/// It also counts and times the exit.
py::object take_side_exit(Unit& unit, const ExitPlan& exit, LiveFrames& frames);

}  // namespace jitscope::python
