#pragma once

#include <vector>

#include "engine/python/capture/flow/capture.h"

namespace jitscope::python {

/// A capture as the policy sees it, with the words and source lines that the policy has no use for.
struct NotedPattern {
  PatternPtr pattern;
  /// One for each fact, and one for each symbol.
  std::vector<GuardNote> fact_notes;
  std::vector<GuardNote> symbol_notes;
};

/// The slots must be as the capture left them. `function` is the one that was captured.
NotedPattern pattern_of(const Capture& capture, const Slots& slots, FunctionId function);

/// Every reason why the entry `held` does not fit the call that `missed` was captured from.
std::vector<Missed::Difference> differences_between(const NotedPattern& held, const NotedPattern& missed);

}  // namespace jitscope::python
