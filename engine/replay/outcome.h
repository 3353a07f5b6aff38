#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/records/estimate.h"
#include "engine/records/function_stats.h"
#include "engine/records/ids.h"

namespace jitscope::replay {

/// What a replay says a run would have been like. None of it is a measurement.
struct Outcome {
  struct Function {
    FunctionId id = 0;
    FunctionStats stats;
    int64_t peak_entries = 0;
    /// Calls that ran on the other side or another device in the recording, and are timed by similar ones.
    int64_t estimated_calls = 0;
    /// Entries that the recorded program never built.
    int64_t estimated_entries = 0;
    /// How far `stats.self_seconds` may be off.
    int64_t margin_ns = 0;
    /// What its graphs save against plain Python, less what it waited for them.
    Estimate saved;
    /// Graph calls whose like never ran eagerly. They count as saving nothing.
    int64_t uncompared_calls = 0;
    /// Of a function that did as recorded: equal in two simulations if the policy would have decided alike.
    uint64_t course = 0;
    /// Its budgets and trials had a say, which no mode or profile took from them.
    bool is_left_to_auto = false;
    /// What the recording cannot tell, in words.
    std::vector<std::string> unknowns;
  };

  /// The settings were the recorded ones, so the policy was given the very same inputs.
  bool is_reproduction = false;
  /// Of a reproduction: the decisions that were checked against the recording, and those that came out
  /// otherwise.
  int64_t decisions = 0;
  int64_t differences = 0;

  std::vector<Function> functions;
  /// The time in all functions, and that of the whole program.
  int64_t self_ns = 0;
  int64_t duration_ns = 0;
  /// How far either may be off, against the recording.
  int64_t margin_ns = 0;
  /// How much sooner the whole program ends than under plain Python.
  Estimate saved;
  int64_t peak_bytes = 0;
  std::vector<std::string> unknowns;
};

}  // namespace jitscope::replay
