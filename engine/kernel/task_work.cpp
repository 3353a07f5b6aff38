#include "engine/kernel/task_work.h"

#include <algorithm>
#include <map>

namespace jitscope {
namespace {

using Kind = Instruction::Kind;

Size bytes_touched(const Access& access, const Extents& extents) {
  Size bytes = item_bytes(access.dtype);
  for (size_t loop = 0; loop < std::min(extents.size(), access.strides.size()); ++loop) {
    if (access.strides[loop] != 0 || access.is_indirect) bytes = bytes * extents[loop];
  }
  return bytes;
}

class Counter {
 public:
  void add(const Kernel& kernel, const std::vector<Instruction>& body, bool is_tile = false) {
    for (const Instruction& step : body) {
      if (step.kind == Kind::loop) {
        // The passes over a tile are no loops of their own.
        if (!is_tile) extents_.push_back(step.extent);
        add(kernel, step.body, step.tile_extent != 0);
        if (!is_tile) extents_.pop_back();
        continue;
      }
      if (step.kind == Kind::load || step.kind == Kind::store || step.kind == Kind::accumulate) {
        touch(kernel, step.access, step.kind != Kind::load);
      }
      for (const Access& source : step.sources) touch(kernel, source, false);
      if (step.kind == Kind::map || step.kind == Kind::call || step.kind == Kind::accumulate) {
        work_.operations = work_.operations + product(extents_);
        work_.item_bytes = std::max(work_.item_bytes, item_bytes(part_dtype(step.dtype)));
      }
    }
  }

  TaskWork total() && {
    for (const auto& [use, bytes] : most_bytes_) work_.bytes = work_.bytes + bytes;
    return std::move(work_);
  }

 private:
  void touch(const Kernel& kernel, const Access& access, bool writes) {
    if (kernel.scratch_offsets.contains(access.buffer) || kernel.passed.contains(access.buffer)) return;
    Size& most = most_bytes_[{access.buffer, writes}];
    const Size bytes = bytes_touched(access, extents_);
    if (bytes.magnitude() > most.magnitude()) most = bytes;
  }

  TaskWork work_;
  Extents extents_;
  std::map<std::pair<BufferId, bool>, Size> most_bytes_;
};

}  // namespace

std::pair<size_t, size_t> kernels_of(const Task& task) {
  if (const auto* launch = std::get_if<task::Launch>(&task)) return {launch->kernel, 1};
  if (const auto* pair = std::get_if<task::LaunchPair>(&task)) return {pair->first, 2};
  return {0, 0};
}

TaskWork work_of(const Schedule& schedule, const Task& task) {
  const auto* statement = std::get_if<Statement>(&task);
  if (statement != nullptr && statement->kind == Statement::Kind::matmul) {
    TaskWork work{0, product(statement->extents) * 2, item_bytes(part_dtype(statement->result.dtype))};
    for (const Access* access : statement->memory_accesses()) {
      work.bytes = work.bytes + bytes_touched(*access, statement->extents);
    }
    return work;
  }
  Counter counter;
  const auto [first, count] = kernels_of(task);
  for (size_t kernel = first; kernel < first + count; ++kernel) {
    counter.add(schedule.kernels[kernel], schedule.kernels[kernel].body);
  }
  return std::move(counter).total();
}

}  // namespace jitscope
