#pragma once

#include <optional>

#include "engine/python/bytecode/loop_stops.h"
#include "engine/python/dispatch/laps.h"
#include "engine/python/dispatch/loop_run.h"

namespace jitscope::python {

/// Serves one hot loop, as Dispatcher does a function. Its calls are batches of iterations. A batch starts at
/// the head, and ends there or where the loop is left, whichever side ran it and wherever its graph stopped.
///
/// The interpreter lock protects it. Other threads may enter whenever a batch runs or compiles.
class LoopDispatcher {
 public:
  /// `frame` runs the loop. `own` is what a decorator set, if one covers it.
  LoopDispatcher(RunningFrame frame, const LoopStatement& statement,
                 std::optional<std::vector<Assignment>> own);
  LoopDispatcher(const LoopDispatcher&) = delete;
  LoopDispatcher& operator=(const LoopDispatcher&) = delete;
  ~LoopDispatcher();

  Unit& unit() { return unit_; }
  [[nodiscard]] const Code& code() const { return *code_; }
  [[nodiscard]] bool is_learning() const { return is_learning_; }
  /// Stopping at each iteration has cost it too much for now.
  [[nodiscard]] bool is_resting(int64_t time_ns) const { return time_ns < rests_until_ns_; }

  /// Counts an iteration that CPython has run, and gives whether its batch goes on.
  bool count_iteration(RunningFrame frame, int64_t time_ns);
  /// A loop around it has come round.
  void note_left() { laps_.stop(); }
  /// As LoopWatcher::stop.
  bool take_over(RunningFrame frame);
  /// Ends a batch that CPython was running, at its last whole iteration.
  void end_batch();

 private:
  struct Batch {
    CallState state;
    uint32_t recording = 0;
    /// It ends at the first arrival after this much of CPython's time.
    int64_t length_ns = 0;
  };

  enum class Ending : uint8_t { came_round, handed_back, raises };

  Ending run_batch(RunningFrame frame);
  /// Nothing if the loop has ended. Otherwise the frame's copy, where an entry starts.
  std::optional<LiveFrame> start_iteration(RunningFrame frame);
  void serve(RunningFrame frame, LiveFrames& frames, CallState& state);
  [[nodiscard]] int64_t iterations_for(const CallState& state) const;
  [[nodiscard]] std::optional<Why> find_obstacle(const CallStack& stack) const;
  void finish(Batch& batch);
  void pay_toll(const Call& call, int64_t stops);

  std::shared_ptr<Code> code_;
  const TakenLoop& loop_;
  Unit unit_;
  ExitCounts exits_;
  /// Set while CPython runs a batch, or the rest of one.
  std::optional<Batch> open_;
  Laps laps_;
  bool is_learning_ = true;
  /// The graph ran the last batch, untimed. A batch's length is fixed before its side is, so it goes by this.
  bool is_graph_serving_ = false;
  /// Of the latest batches.
  BySide<int64_t> each_ns_;
  Device device_;
  int64_t transfers_ns_ = 0;
  int64_t toll_ns_ = 0;
  int64_t gained_ns_ = 0;
  int64_t rests_until_ns_ = 0;
};

}  // namespace jitscope::python
