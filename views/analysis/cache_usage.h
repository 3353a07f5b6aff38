#pragma once

#include <array>
#include <vector>

#include "storage/read/history.h"

namespace jitscope::views {

/// How much was held of something that has a limit.
struct Usage {
  /// A value holds from its time until the next one's.
  using Steps = std::vector<std::pair<int64_t, int64_t>>;

  Steps held;
  /// 0 is no limit.
  Steps limit;

  static int64_t value_at(const Steps& steps, int64_t time_ns);
};

/// In one process: the function's entries and nodes on the device of its latest call, and the bytes of all
/// functions.
std::array<Usage, 3> usage_of(const storage::History& history, FunctionId function,
                              int64_t process = storage::first_process);

}  // namespace jitscope::views
