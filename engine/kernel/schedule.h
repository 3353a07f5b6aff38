#pragma once

#include <unordered_map>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/kernel/kernel.h"
#include "engine/kernel/lower.h"
#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

namespace task {

struct Launch {
  size_t kernel = 0;
};

/// Runs a kernel, and the next one a chunk behind it.
struct LaunchPair {
  size_t first = 0;
  int64_t handoff_bytes = 0;
};

/// Makes room in a buffer whose size only the run knows.
struct Reserve {
  BufferId buffer = 0;
};

/// Sets the kernel's `chunk_count`.
struct CountChunks {
  size_t kernel = 0;
};

}  // namespace task

/// Work that the runtime does for the control code. A statement here is a matrix product, or sparse.
using Task =
    std::variant<task::Launch, task::LaunchPair, task::Reserve, task::CountChunks, Statement, HostCall>;

struct TaskRange {
  uint32_t first = 0;
  uint32_t end = 0;
  /// Where to leave if its last task is a call that declines.
  std::optional<ExitId> exit;
  /// It need not run again until a block has outdated it. See Invariants.
  bool is_invariant = false;
};

/// A graph as control code, which computes scalars and takes the branches, and the fused kernels and matrix
/// products that it starts. No device is assumed.
struct Schedule {
  /// A statement here has no loops.
  using Step = std::variant<Statement, Test, TaskRange>;

  struct Block {
    std::vector<Step> steps;
    Carried parameters;
    Terminator terminator;
    std::optional<ExitId> interruption;
    std::optional<uint32_t> counter;
    bool can_warn = false;
    /// It leads into the loop of these blocks, whose invariant tasks must then run again.
    std::vector<BlockId> outdates;
  };

  std::vector<Buffer> buffers;
  std::unordered_map<ValueId, Scalar> constants;
  /// Of each value.
  std::vector<DType> dtypes;
  std::vector<Kernel> kernels;
  std::vector<Task> tasks;
  std::vector<Block> blocks;
  /// What the caller reads after each exit.
  std::vector<Values> exits;

  /// Those of its symbols included.
  [[nodiscard]] std::vector<BufferId> buffers_of(const Task& task) const;
  /// False if the tasks in order are the whole of it.
  [[nodiscard]] bool needs_control_code() const;
};

Schedule schedule(const Graph& graph, const ScheduleOptions& options = {});

}  // namespace jitscope
