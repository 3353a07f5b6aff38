#pragma once

#include <string>

#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// A transform of `np.fft`, straight through NumPy's loops. Null if they do not serve for these arguments.
Var call_fft_loops(Tracer& tracer, const std::string& name, const Arguments& arguments);

}  // namespace jitscope::python
