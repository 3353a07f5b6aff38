#pragma once

namespace jitscope {

/// What a run needs from the program that it is part of. All are called on the run's own thread.
class Caller {
 public:
  virtual ~Caller() = default;

  /// The work has turned out to be long, so other threads should be let run.
  virtual void step_aside() = 0;
  virtual void step_back_in() = 0;
  /// For long loops to call often, between two iterations. It may leave the caller aside.
  virtual bool should_leave() noexcept = 0;
};

}  // namespace jitscope
