#pragma once

#include <Python.h>

namespace jitscope::python {

/// Only the codecs may ask.
inline constexpr int minor_version = PY_MINOR_VERSION;

}  // namespace jitscope::python
