#pragma once

#include <pybind11/pybind11.h>

#include "engine/records/events.h"

namespace jitscope::python {

/// Much as `dis` would list it, but without running Python code in the middle of the program's call.
BytecodeListed list_bytecode(pybind11::handle code);

}  // namespace jitscope::python
