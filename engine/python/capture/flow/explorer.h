#pragma once

#include "engine/python/capture/flow/thread_safety.h"

namespace jitscope::python {

/// Thrown when the hints leave no more groups to trace.
struct TracedTooMuch {};

/// Follows every way on from the tracer's path, until each has left the graph.
///
/// Exception handlers are never entered: what would raise is left to Python, in a frame that has them.
ThreadSafety::Needs explore(Tracer& tracer);

}  // namespace jitscope::python
