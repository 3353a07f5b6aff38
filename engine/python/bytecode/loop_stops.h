#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <vector>

#include "engine/python/bytecode/control_flow.h"
#include "engine/python/bytecode/running_frame.h"

/// Stops running frames as they come round a loop. A loop that is not armed costs nothing.
///
/// From 3.12 this uses `sys.monitoring`. On 3.11, tracing would slow all of a thread's code. There the code
/// that runs has a *pad* before each loop, and arming lets the jumps back land on it.
namespace jitscope::python {

/// A loop is known by its position among those of the code.
class LoopWatcher {
 public:
  enum class Answer : uint8_t { go_on, disarm, stop };

  virtual ~LoopWatcher() = default;

  /// At each iteration of an armed loop but the first, so it must be quick.
  virtual Answer arrive(size_t loop, RunningFrame frame) noexcept = 0;
  /// The frame stands at the head, and goes on where this leaves it. False if it is to raise the exception
  /// that is set.
  virtual bool stop(size_t loop, RunningFrame frame) noexcept = 0;
};

class LoopStops {
 public:
  /// `code` is that of the frames. It has no loops here if they cannot be stopped.
  LoopStops(pybind11::handle code, LoopWatcher& watcher);
  LoopStops(const LoopStops&) = delete;
  LoopStops& operator=(const LoopStops&) = delete;
  ~LoopStops();

  [[nodiscard]] const std::vector<LoopStatement>& loops() const { return loops_; }
  /// A code has one watcher at a time, so this disarms all the loops of any other.
  void arm(size_t loop);
  void disarm(size_t loop);

  /// What the way in keeps.
  struct Way;

 private:
  void give_up_the_code();

  pybind11::object code_;
  LoopWatcher& watcher_;
  std::vector<LoopStatement> loops_;
  std::vector<bool> is_armed_;
  bool has_the_code_ = false;
};

/// Whether it has a `for` or a `while`, and is no comprehension, coroutine or continuation.
bool has_loop_statement(pybind11::handle code);

}  // namespace jitscope::python
