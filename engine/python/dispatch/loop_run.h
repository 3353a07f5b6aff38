#pragma once

#include <map>

#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/entry.h"
#include "engine/python/dispatch/unit.h"

namespace jitscope::python {

/// Tells the exits that most iterations take from the rare ones, after which no graph is worth making.
class ExitCounts {
 public:
  void note_iterations(int64_t count) { iterations_ += count; }
  /// Counts one at that instruction of the loop, and gives whether it is common.
  bool note_exit(int instruction) { return ++taken_[instruction] * rare_one_in > iterations_; }

 private:
  static constexpr int64_t rare_one_in = 8;

  std::map<int, int64_t> taken_;
  int64_t iterations_ = 0;
};

/// One batch on the graph side: the entry's graph, and then Python and further graphs by turns, until the
/// loop comes round or needs its own frame. That frame must be hidden.
class LoopRun {
 public:
  LoopRun(Unit& unit, Entry& entry, CallState& state, ExitCounts& exits)
      : unit_(unit), entry_(entry), state_(state), exits_(exits) {}

  /// The slots have passed the entry's guards, on `frames`. Afterwards, and after an exception, the first of
  /// `frames` is what to hand back. It counts the whole iterations in the call.
  void run(LiveFrames& frames, Slots& slots);

 private:
  /// Gives null if the graph has declined to run.
  const ExitPlan* run_part(GraphPart& part, LiveFrames& frames, Slots& slots);
  const ExitPlan* run_continuation(LiveFrames& frames, Math math);
  /// `exit` is null if no graph could go on. Gives whether the batch is over.
  bool go_through_python(const ExitPlan* exit, LiveFrames& frames);

  Unit& unit_;
  Entry& entry_;
  CallState& state_;
  ExitCounts& exits_;
  /// It owns the latest exit.
  std::shared_ptr<GraphPart> continuation_;
  bool seeks_graphs_ = true;
};

}  // namespace jitscope::python
