#pragma once

#include "engine/python/dispatch/unit.h"

namespace jitscope::python {

/// Gives a recording that has just begun all that the unit has from before: its code, settings, entries,
/// verdicts and reasons.
void post_inherited_state(Unit& unit);

}  // namespace jitscope::python
