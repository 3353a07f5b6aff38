#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "engine/python/capture/flow/joins.h"
#include "engine/python/capture/flow/thread_safety.h"

namespace jitscope::python {

/// Decides what a path does at the head of a loop.
class Loops {
 public:
  Loops(Tracer& tracer, ThreadSafety& threads) : tracer_(tracer), threads_(threads) {}

  struct Outcome {
    /// The path has jumped to a block that exists, and is done.
    bool has_ended = false;
    /// If not empty, it must leave the graph for this reason.
    Reason cut;
  };

  /// For the current path, at any instruction. It may move the path to a new block.
  Outcome arrive();
  /// Retraces if a loop around the current instruction could be unrolled to give it constants.
  void unroll_if_possible();
  /// Retraces if one is native only because its body is large. Unrolled, it may need less of Python.
  void unroll_bulky();
  /// Retraces if such a loop is why the graph has grown too large.
  void stop_unrolling();

 private:
  OpenLoop& open(int end);
  bool jump_to_version(OpenLoop& loop);
  [[nodiscard]] size_t nodes_in(const OpenLoop& loop) const;
  void roll_up_if_bulky(const OpenLoop& loop);
  void unroll_if_bulky(const OpenLoop& loop);
  void mix_hinted_locals(const OpenLoop& loop);
  void look_for_mixed_locals(const OpenLoop& loop);
  [[noreturn]] void replan(const OpenLoop& loop, LoopPlan plan);

  Tracer& tracer_;
  ThreadSafety& threads_;
  std::deque<OpenLoop> loops_;
  /// By loop: a head for each set of types with which an iteration can start.
  std::map<const OpenLoop*, std::deque<Join>> versions_;
  int64_t iterations_by_hint_ = 0;
};

}  // namespace jitscope::python
