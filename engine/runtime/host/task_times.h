#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/core/outline.h"
#include "engine/kernel/task_work.h"

namespace jitscope {

/// The time in each task of one run.
struct TaskTimes {
  /// Beyond this, reading the clock would slow a loop of tiny kernels noticeably.
  static constexpr int64_t most_launches = 100'000;

  std::vector<int64_t> total_ns;
  int64_t launches = 0;
  /// By task, or both empty. A run on the CPU adds each launch's work to its totals.
  std::span<const TaskWork> work;
  std::vector<TaskTotals> totals;

  [[nodiscard]] bool is_whole() const { return launches <= most_launches; }
};

}  // namespace jitscope
