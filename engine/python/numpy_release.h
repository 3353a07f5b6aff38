#pragma once

#include "engine/python/numpy_api.h"

/// Where NumPy releases differ in ways that their loops and promotion do not show.
namespace jitscope::python {

inline bool is_before_numpy_2_1() { return PyArray_RUNTIME_VERSION < 0x13; }
inline bool is_before_numpy_2_3() { return PyArray_RUNTIME_VERSION < 0x14; }

/// Whether `array ** exponent` looks at the value of any scalar, and then skips promotion.
inline bool power_inspects_any_scalar() { return is_before_numpy_2_3(); }
inline bool dot_warns() { return !is_before_numpy_2_3(); }
/// Whether `clip` takes `min=` and `max=`, and may be given no bound.
inline bool clip_bounds_are_optional() { return !is_before_numpy_2_1(); }
inline bool count_nonzero_gives_python_int() { return is_before_numpy_2_3(); }

}  // namespace jitscope::python
