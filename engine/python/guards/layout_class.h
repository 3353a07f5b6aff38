#pragma once

#include <cstdint>
#include <vector>

#include "engine/python/api/numpy_api.h"

namespace jitscope::python {

/// All that the kernel of a single op assumes of an array: its dtype, the order of its axes in memory, and
/// how each is spaced. It says nothing of extents, other than which are 1.
class LayoutClass {
 public:
  enum class Spacing : uint8_t {
    single,     ///< Its extent is 1.
    broadcast,  ///< Its stride is 0.
    dense,      ///< One step spans the axis inside it, or else one item.
    gapped,     ///< Any other stride.
  };
  struct Axis {
    int number = 0;
    Spacing spacing = Spacing::single;
  };

  explicit LayoutClass(PyArrayObject* array);

  /// False for an array that is empty, overlaps itself, or has too many axes or a dtype that kernels lack.
  explicit operator bool() const { return code_ != 0; }
  [[nodiscard]] Py_ssize_t code() const { return static_cast<Py_ssize_t>(code_); }
  [[nodiscard]] std::vector<Axis> innermost_first() const;

 private:
  uint64_t code_ = 0;
  int rank_;
};

}  // namespace jitscope::python
