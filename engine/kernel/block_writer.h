#pragma once

#include <set>
#include <vector>

#include "engine/kernel/chunk.h"
#include "engine/kernel/schedule.h"

namespace jitscope {

/// Appends the steps of one block, with the tasks that keep their books.
class BlockWriter {
 public:
  /// Without `reserves_all`, only buffers whose size the run learns are reserved.
  BlockWriter(const Block& block, Schedule& schedule, bool reserves_all);

  void add(const Test& test) { block_.steps.emplace_back(test); }
  /// As a step of the control code, or else as a task.
  void add(Statement statement, bool is_step);
  void add(const Launch& launch);
  void add(HostCall call);
  /// The caller adds the task that runs it.
  Kernel& add_kernel(Launch launch);
  void add_task(Task task);
  /// For the tasks that follow. See TaskRange::is_invariant.
  void set_invariant(bool is_invariant) { is_invariant_ = is_invariant; }
  /// For buffers that scheduling has added to this block.
  void adopt_buffers(BufferId first, BufferId end);
  Schedule::Block finish() &&;

 private:
  void reserve(BufferId buffer);

  Schedule& schedule_;
  Schedule::Block block_;
  bool reserves_all_;
  bool is_invariant_ = false;
  std::vector<bool> written_;
  /// What this block defines, and has not touched yet.
  std::set<BufferId> unreserved_;
};

/// With its buffers and exits, and no block yet.
Schedule begin_schedule(const Graph& graph, const Lowered& lowered);

}  // namespace jitscope
