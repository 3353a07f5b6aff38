#pragma once

#include <span>

#include "engine/python/capture/parameters.h"

namespace jitscope::python {

/// The functions that reshape, transpose or join arrays.
std::span<const NumpyFunction> numpy_shapes();

}  // namespace jitscope::python
