#pragma once

#include <string>

#include "engine/core/float_flags.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// What the caller's `np.errstate` asks for.
struct ErrorState {
  FloatFlags warned = 0;
  /// Some error raises, prints or calls, which must happen between two ops; or underflow is reported,
  /// which vector math functions do not flag as NumPy's do.
  bool needs_op_by_op = false;
  /// `np.setbufsize` has moved the places where NumPy cuts its sums into runs.
  bool has_other_buffer_size = false;

  static ErrorState current();
};

/// Whether a RuntimeWarning might raise or reach user code, under the filters now in force.
bool can_warnings_interrupt();
/// Whether a filter may show a RuntimeWarning each time, and not just once for its line.
bool are_warnings_repeated();

/// The list that `warnings` consults.
py::object warning_filters();

/// Warns as NumPy's op would have, from that line of `function`'s module.
void warn_of_float_errors(FloatFlags flags, const std::string& op, py::handle file, int line,
                          py::handle function);

/// The same, from the line that is running.
void warn_of_float_errors(FloatFlags flags, const std::string& op);

/// While it lives, NumPy does not warn, so that the engine can compute unnoticed.
class QuietErrorState {
 public:
  /// `mode` is "raise" or "ignore".
  explicit QuietErrorState(const char* mode);
  QuietErrorState(const QuietErrorState&) = delete;
  QuietErrorState& operator=(const QuietErrorState&) = delete;
  ~QuietErrorState();

 private:
  PyObject* variable_;
  py::object token_;
};

}  // namespace jitscope::python
