#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "engine/kernel/schedule.h"

namespace jitscope {

/// Where a call's temporaries lie in one block. Those whose lives do not meet share bytes.
struct ArenaPlan {
  std::vector<std::pair<BufferId, int64_t>> offsets;
  int64_t bytes = 0;
  /// These get blocks of their own on the way.
  std::vector<BufferId> dynamic;
};

ArenaPlan plan_arena(const Schedule& schedule);

}  // namespace jitscope
