#pragma once

#include <cstdint>

namespace jitscope::python {

inline constexpr int64_t most_unrolled_iterations = 64;

/// Bounds what one capture follows item by item, over all its loops and generators.
class UnrollBudget {
 public:
  /// These give false, and take nothing, if too little is left.
  bool take_iterations(int64_t count) { return take(iterations_left_, count); }
  bool take_instruction_in_generator() { return take(instructions_left_, 1); }

 private:
  static bool take(int64_t& left, int64_t count) {
    if (count > left) return false;
    left -= count;
    return true;
  }

  int64_t iterations_left_ = most_unrolled_iterations;
  int64_t instructions_left_ = 50'000;
};

}  // namespace jitscope::python
