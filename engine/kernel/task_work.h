#pragma once

#include "engine/kernel/schedule.h"

namespace jitscope {

/// What one run of a task must do, however it is scheduled.
struct TaskWork {
  /// Each array that it reads counts once, and so does each that it writes.
  Size bytes;
  /// On single items. A math function counts as one.
  Size operations;
  /// Of the widest item that it computes.
  int64_t item_bytes = 0;
};

/// Nothing but zeros, unless it is a kernel or a matrix product.
TaskWork work_of(const Schedule& schedule, const Task& task);
/// The first, and how many there are.
std::pair<size_t, size_t> kernels_of(const Task& task);

}  // namespace jitscope
