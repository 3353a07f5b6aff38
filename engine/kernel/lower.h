#pragma once

#include <unordered_map>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Leaves the graph unless the condition holds.
struct Test {
  BufferId condition = 0;
  ExitId exit = 0;
  /// What the exit reads.
  Values kept;
  /// See op::Check.
  bool may_wait = false;
};

/// An op::Call.
struct HostCall {
  std::shared_ptr<const Routine> routine;
  std::vector<Value> operands;
  /// The symbols of the operands are among those read.
  std::vector<BufferId> read;
  std::vector<BufferId> written;
  SiteId site = 0;
  std::optional<ExitId> exit;
  /// What the exit reads.
  Values kept;

  [[nodiscard]] std::vector<BufferId> buffers() const;
};

using LoweredBlock = std::vector<std::variant<Statement, Test, HostCall>>;

/// A graph's blocks as statements in program order.
struct Lowered {
  std::vector<LoweredBlock> blocks;
  /// They have no buffers.
  std::unordered_map<ValueId, Scalar> constants;
};

Lowered lower(const Graph& graph);

}  // namespace jitscope
