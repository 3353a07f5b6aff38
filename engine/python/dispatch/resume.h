#pragma once

#include <functional>
#include <memory>

#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/graph_part.h"

namespace jitscope::python {

/// Gives the graph that takes over from the frames, or null.
using ContinuationFinder = std::function<std::shared_ptr<GraphPart>(const LiveFrames& frames, Slots& slots)>;

/// Takes a call on from a graph that has left frames, by turns in Python and in graphs, and gives its result.
py::object resume(Unit& unit, CapturedGraph::Outcome outcome, CallState& state,
                  const ContinuationFinder& find);

}  // namespace jitscope::python
