#pragma once

#include <string>

#include "engine/core/float_flags.h"
#include "engine/python/numpy_api.h"

namespace jitscope::python {

/// What the caller's `np.errstate` asks for.
struct ErrorState {
  FloatFlags warned = 0;
  /// Some error raises, prints or calls, which must happen between two ops; or underflow is reported,
  /// which vector math functions do not flag as NumPy's do.
  bool needs_op_by_op = false;

  static ErrorState current();
};

/// Whether a RuntimeWarning might raise or reach user code, under the filters now in force.
bool can_warnings_interrupt();

/// Warns as NumPy's op would have, from that line of `function`'s module.
void warn_of_float_errors(FloatFlags flags, const std::string& op, py::handle file, int line,
                          py::handle function);

/// While it lives, NumPy raises where it would warn, so that capture can compute on constants unnoticed.
class RaisingErrorState {
 public:
  RaisingErrorState();
  RaisingErrorState(const RaisingErrorState&) = delete;
  RaisingErrorState& operator=(const RaisingErrorState&) = delete;
  ~RaisingErrorState();

 private:
  py::object token_;
};

}  // namespace jitscope::python
