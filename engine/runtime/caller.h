#pragma once

#include <cstdint>

#include "engine/core/clock.h"

namespace jitscope {

/// What a run needs from the program that it is part of. All are called on the run's own thread.
class Caller {
 public:
  virtual ~Caller() = default;

  /// The work has turned out to be long, so other threads should be let run.
  virtual void step_aside() = 0;
  virtual void step_back_in() = 0;

  /// For long loops to call often. It leaves the caller aside.
  bool should_leave() noexcept {
    // Each question may have to wait some milliseconds for the interpreter.
    constexpr int64_t ns_between_questions = 25'000'000;
    step_aside();
    const int64_t now = now_ns();
    if (next_question_ns_ == 0) next_question_ns_ = now + ns_between_questions;
    if (now < next_question_ns_) return false;
    next_question_ns_ = 0;
    return wants_to_interrupt();
  }

 private:
  virtual bool wants_to_interrupt() = 0;

  int64_t next_question_ns_ = 0;
};

}  // namespace jitscope
