#pragma once

#include <array>

#include "engine/python/dispatch/dispatcher.h"

namespace jitscope::python {

/// Measures what recording a function's calls costs the program, against what its graphs save.
class Toll {
 public:
  /// Whether this call is one of the few that are measured.
  bool is_due() { return ++calls_ % calls_per_sample == 0; }
  /// In place of Dispatcher::call, for a function that CallHook has hooked.
  PyObject* measure(Dispatcher& dispatcher, PyObject* function, PyObject* const* arguments, size_t nargsf,
                    PyObject* keyword_names);
  /// After `measure`: whether the function must be let go, for the program's sake.
  bool is_too_dear(const Unit& unit);

 private:
  /// A prime, so that samples do not keep step with a program's cycle.
  static constexpr uint32_t calls_per_sample = 29;

  uint32_t calls_ = 0;
  std::array<int64_t, 7> samples_ns_{};
  size_t samples_ = 0;
  /// At the last judgement.
  Tick tick_ = 0;
  int64_t running_ns_ = 0;
  int64_t gained_ns_ = 0;
};

}  // namespace jitscope::python
