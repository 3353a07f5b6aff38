#pragma once

#include <algorithm>

#include <optional>
#include <utility>
#include "engine/python/bytecode/running_frame.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {

/// Times the iterations that CPython runs in one run of a loop, from one arrival at its head to the next.
class Laps {
 public:
  int64_t count = 0;
  int64_t total_ns = 0;
  /// The part that recorded calls and other loops have taken.
  int64_t others_ns = 0;
  int64_t calls = 0;
  bool has_run_a_graph = false;

  /// The frame must be the innermost. It keeps the sums.
  void start(RunningFrame frame, int64_t time_ns) {
    RunningFrame::mark_innermost();
    frame_ = frame;
    stack_ = &CallStack::of_this_thread();
    last_ns_ = time_ns;
    accounted_ = stack_->accounted;
  }
  /// The loop has been left.
  void stop() { frame_ = {}; }

  /// Gives the lap's own time, or nothing if this is another run of the loop.
  std::optional<int64_t> add(RunningFrame frame, int64_t time_ns) {
    if (frame != frame_ || !frame.is_marked() || stack_ != &CallStack::of_this_thread()) return std::nullopt;
    const int64_t lap_ns = time_ns - std::exchange(last_ns_, time_ns);
    const CallStack::Accounted before = std::exchange(accounted_, stack_->accounted);
    const int64_t theirs_ns = std::max<int64_t>(0, std::min(accounted_.ns - before.ns, lap_ns));
    ++count;
    total_ns += lap_ns;
    others_ns += theirs_ns;
    calls += accounted_.calls - before.calls;
    has_run_a_graph = has_run_a_graph || accounted_.graphs != before.graphs;
    return lap_ns - theirs_ns;
  }

  /// Takes a lap's own time from the call around the loop.
  void claim(int64_t own_ns, bool is_learning) {
    stack_->add_loop_time(own_ns, is_learning);
    accounted_ = stack_->accounted;
  }

 private:
  RunningFrame frame_;
  CallStack* stack_ = nullptr;
  int64_t last_ns_ = 0;
  CallStack::Accounted accounted_;
};

}  // namespace jitscope::python
