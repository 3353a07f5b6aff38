#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/kernel/lower.h"

namespace jitscope {

/// Statements that may be fused and reordered among themselves, and the test or the call that follows them.
struct Stage {
  std::vector<Statement> statements;
  std::optional<Test> test;
  std::optional<HostCall> call;
  /// See Invariants.
  bool is_invariant = false;
};

/// No statement comes before a test that it followed. Moves each test, each call, and each statement that
/// sets a symbol, as early as what it needs allows. What is left forms the last stage, so checks and sizes
/// seldom stand in the way of fusion. A test that may wait goes instead as late as it can.
std::vector<Stage> split_into_stages(LoweredBlock block, const std::set<BufferId>& symbols);

/// The scalars that any size is made of.
std::set<BufferId> symbols_of(const Graph& graph, const Lowered& lowered);
/// The buffers that more than one stage touches, or a call.
std::set<BufferId> shared_between(const std::vector<Stage>& stages);

}  // namespace jitscope
