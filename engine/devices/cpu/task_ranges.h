#pragma once

#include <map>

#include "engine/devices/cpu/short_tasks.h"

namespace jitscope::cpu {

/// Has control code start its tasks: through the runtime, directly if they are short, and not at all if they
/// are invariant and have run.
class TaskRanges {
 public:
  TaskRanges(Lanes& lanes, ControlMemory& memory, ControlHelpers& helpers, const Schedule& schedule,
             std::function<void(ExitId)> leave)
      : lanes_(lanes),
        ir_(lanes.ir),
        memory_(memory),
        helpers_(helpers),
        schedule_(schedule),
        leave_(std::move(leave)),
        short_tasks_(lanes, memory, helpers, schedule) {}

  /// From here on, up to that many tasks may be started directly.
  void allow_short_tasks(size_t count) { short_tasks_left_ = count; }
  void emit(const TaskRange& range);
  /// See Schedule::Block::outdates.
  void outdate(BlockId block);

 private:
  /// The epoch in which the range last ran without a warning, or -1.
  llvm::AllocaInst* last_run_of(const TaskRange& range);
  void emit_range(const TaskRange& range);
  void emit_tasks(const TaskRange& range);
  void emit_short_tasks(uint32_t first, uint32_t end);

  Lanes& lanes_;
  llvm::IRBuilder<>& ir_;
  ControlMemory& memory_;
  ControlHelpers& helpers_;
  const Schedule& schedule_;
  std::function<void(ExitId)> leave_;
  ShortTasks short_tasks_;
  size_t short_tasks_left_ = 0;
  std::map<uint32_t, llvm::AllocaInst*> last_runs_;
};

}  // namespace jitscope::cpu
