#pragma once

#include <memory>

#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/entry.h"

namespace jitscope::python {

/// The entry's graph that takes over from these frames, which are the arguments of the slots. It captures and
/// compiles one as far as the policy allows. Null if Python must go on.
std::shared_ptr<GraphPart> find_continuation(Unit& unit, Entry& entry, const LiveFrames& frames, Slots& slots,
                                             CallState& state);

}  // namespace jitscope::python
