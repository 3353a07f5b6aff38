#pragma once

#include "engine/python/api/numpy_api.h"

/// Where NumPy releases differ in ways that their loops and promotion do not show.
namespace jitscope::python {

inline bool is_before_numpy_2_1() { return PyArray_RUNTIME_VERSION < 0x13; }
inline bool is_before_numpy_2_3() { return PyArray_RUNTIME_VERSION < 0x14; }
inline bool is_before_numpy_2_4() { return PyArray_RUNTIME_VERSION < 0x15; }
inline bool is_before_numpy_2_6() { return PyArray_RUNTIME_VERSION < 0x17; }
inline bool is_numpy_newer_than_known() { return numpy().is_newer_than_known; }

/// Whether `array ** exponent` looks at the value of any scalar, and then skips promotion.
inline bool power_inspects_any_scalar() { return is_before_numpy_2_3(); }
/// The name in the warnings of `dot`; empty if it gives none.
inline const char* dot_site() { return is_before_numpy_2_3() ? "" : "dot"; }
/// The ufunc with which `var` squares.
inline const char* variance_squaring_site() { return is_before_numpy_2_4() ? "multiply" : "square"; }
/// Whether the loops of `power` and `clip` have shortcuts for an exponent or bounds of one item.
inline bool loops_have_lone_shortcuts() { return !is_before_numpy_2_1(); }
/// Whether a ufunc of one scalar calls its loop with no stride for the result.
inline bool calls_loops_straight_on_scalars() { return !is_before_numpy_2_4(); }
/// Whether `clip` takes `min=` and `max=`, and may be given no bound.
inline bool clip_bounds_are_optional() { return !is_before_numpy_2_1(); }
inline bool count_nonzero_gives_python_int() { return is_before_numpy_2_3(); }
/// Whether `maximum` and `minimum` warn of an `out` that is not given by name.
inline bool extremes_warn_of_unnamed_out() { return !is_before_numpy_2_4(); }
/// Whether `append` warns where a Python number widens the dtype more than it would in `concatenate`.
inline bool append_warns_of_widening() { return !is_before_numpy_2_6(); }
/// Whether `linspace` takes equal bounds to be 0 apart, even if they are infinite.
inline bool linspace_compares_bounds() { return !is_before_numpy_2_6(); }

}  // namespace jitscope::python
