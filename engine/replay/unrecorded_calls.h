#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "engine/replay/let_go_calls.h"
#include "engine/replay/outcome.h"
#include "engine/replay/plain_times.h"

namespace jitscope::replay {

/// The calls that have no records: those that a graph inlined, and those of a function that was let go. The
/// eager calls that were recorded tell how many they were, and what share of the time they would take.
class UnrecordedCalls {
 public:
  /// What a simulation has done otherwise than the recording, for one function.
  struct Moves {
    /// Calls that ran as graphs and are now eager, and their time now.
    int64_t to_eager = 0;
    int64_t to_eager_ns = 0;
    /// By callee: the recorded calls that those made all the same.
    std::map<FunctionId, int64_t> seen;
    /// Its own calls that a loop's graph now inlines.
    int64_t into_loops = 0;
    /// Its mode does not allow it to be let go.
    bool keeps_counts = false;
  };

  UnrecordedCalls(const Recording& recording, const PlainTimes& plain);

  /// The functions that its eager calls made, at any depth.
  [[nodiscard]] std::set<FunctionId> callees_of(FunctionId function) const;
  /// Adds the calls that would be made, and gives them their part of their callers' time. Gives what
  /// recording them would cost.
  Estimate add_to(Outcome& outcome, const std::map<FunctionId, Moves>& moves) const;

 private:
  struct Use {
    double calls = 0;
    double plain_ns = 0;
  };
  /// Of one function's eager calls.
  struct Caller {
    Use all;
    std::map<FunctionId, Use> callees;
  };
  using Stats = std::map<FunctionId, FunctionStats*>;

  void add_let_go(const std::map<FunctionId, Moves>& moves, Stats& stats) const;
  void spread(FunctionId function, const Moves& moves, Stats& stats, std::set<FunctionId>& around) const;

  const Recording& recording_;
  std::map<FunctionId, Caller> callers_;
  /// By callee: the calls that loops counted as they inlined them.
  std::map<FunctionId, int64_t> counted_;
  std::map<FunctionId, LetGo> let_go_;
};

}  // namespace jitscope::replay
