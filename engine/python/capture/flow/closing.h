#pragma once

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Once every path has left: guards what is written against overlap, and picks the arrays that NumPy will
/// own.
CapturedGraph close_graph(Tracer& tracer);

}  // namespace jitscope::python
