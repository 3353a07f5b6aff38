#pragma once

#include <cstdint>

#include "engine/records/call.h"

namespace jitscope {

/// Puts off a capture while the functions that it would inline are on their way to their verdicts. Its graph
/// would have to wait for those, and their captures come first.
class CalleeWatch {
 public:
  /// After a call that had no code.
  void note(const Call& call) {
    if (call.has(Call::child_learning)) {
      waited_ns_ += call.run_ns();
      // A callee that has turned brief changes what a loop inlines, a few calls after its verdict.
      calm_needed_ns_ = call.has(Call::batch) ? calm_of_a_loop_ns : 1;
    } else if (calm_needed_ns_ > 0) {
      calm_needed_ns_ -= call.run_ns() + 1;
    }
  }
  [[nodiscard]] bool holds_up_capture() const { return calm_needed_ns_ > 0 && waited_ns_ < longest_wait_ns; }

 private:
  static constexpr int64_t calm_of_a_loop_ns = 3'000'000;
  static constexpr int64_t longest_wait_ns = 200'000'000;

  int64_t calm_needed_ns_ = 0;
  int64_t waited_ns_ = 0;
};

}  // namespace jitscope
