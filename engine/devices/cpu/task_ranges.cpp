#include "engine/devices/cpu/task_ranges.h"

#include <cstddef>

#include "engine/devices/interface/backend.h"

namespace jitscope::cpu {

using llvm::Value;

void TaskRanges::emit(const TaskRange& range) {
  if (!range.is_invariant) return emit_range(range);
  Value* epoch = ir_.CreateLoad(ir_.getInt64Ty(), memory_.field(offsetof(ControlCall, epoch)));
  lanes_.emit_if(ir_.CreateICmpNE(lanes_.read(last_run_of(range)), epoch), [&] {
    emit_range(range);
    // Python would warn in every iteration.
    Value* must_repeat = ir_.CreateOr(helpers_.has_errors(), ir_.CreateIsNull(epoch));
    ir_.CreateStore(ir_.CreateSelect(must_repeat, ir_.getInt64(-1), epoch), last_run_of(range));
  });
}

void TaskRanges::outdate(BlockId block) {
  for (const Schedule::Step& step : schedule_.blocks[block].steps) {
    const auto* range = std::get_if<TaskRange>(&step);
    if (range != nullptr && range->is_invariant) ir_.CreateStore(ir_.getInt64(-1), last_run_of(*range));
  }
}

llvm::AllocaInst* TaskRanges::last_run_of(const TaskRange& range) {
  llvm::AllocaInst*& cell = last_runs_[range.first];
  if (cell == nullptr) cell = memory_.new_cell(ir_.getInt64(-1));
  return cell;
}

void TaskRanges::emit_range(const TaskRange& range) {
  for (uint32_t index = range.first; index < range.end; ++index) {
    memory_.copy_to_memory(schedule_.buffers_of(schedule_.tasks[index]));
  }
  const bool looks_for_short = range.end - range.first <= short_tasks_left_;
  const auto may_be_short = [&](uint32_t task) { return looks_for_short && short_tasks_.may_be_short(task); };
  for (uint32_t first = range.first, end = first; first < range.end; first = end) {
    while (end < range.end && may_be_short(end) == may_be_short(first)) ++end;
    if (may_be_short(first)) {
      emit_short_tasks(first, end);
    } else {
      emit_tasks({first, end, end == range.end ? range.exit : std::nullopt});
    }
  }
}

void TaskRanges::emit_tasks(const TaskRange& range) {
  Value* taken_ns = helpers_.ask(offsetof(ControlCall, run_tasks),
                                 {memory_.call(), ir_.getInt32(range.first), ir_.getInt32(range.end)});
  helpers_.end_if_failed(taken_ns);
  if (range.exit) {
    lanes_.emit_rarely(ir_.CreateICmpEQ(taken_ns, ir_.getInt64(ControlCall::declined)),
                       [&] { leave_(*range.exit); });
  }
  helpers_.spend(taken_ns);
}

void TaskRanges::emit_short_tasks(uint32_t first, uint32_t end) {
  short_tasks_left_ -= end - first;
  const ShortTasks::Estimate estimate = short_tasks_.emit_estimate(first, end);
  llvm::BasicBlock* after = lanes_.new_block();
  lanes_.emit_rarely(ir_.CreateNot(estimate.is_short), [&] {
    emit_tasks({first, end});
    ir_.CreateBr(after);
  });
  short_tasks_.emit(first, end);
  helpers_.spend(estimate.ns);
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
}

}  // namespace jitscope::cpu
