#pragma once

#include <string>

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// A hash of what a code object does, in hexadecimal. Comments, its file and its line have no part in it.
std::string identity_of_code(py::handle code);

}  // namespace jitscope::python
