#pragma once

#include <map>
#include <optional>
#include <set>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Lets a loop that must wait for another run one chunk behind it instead, while that chunk is still in the
/// cache. The usual case is a stencil that is assigned to its own source.
struct Trailing {
  int64_t chunk_extent = 0;
  /// The temporaries that only pass a chunk from the first loop to the second, and so need no memory of their
  /// own: where each lies in a handoff, and its bytes for one iteration.
  std::map<BufferId, std::pair<int64_t, int64_t>> passed;
  int64_t handoff_bytes = 0;
};

/// Nothing if the second loop cannot trail the first, or would gain nothing.
std::optional<Trailing> plan_trailing(Nest& first, Nest& second, const std::vector<Buffer>& buffers,
                                      const std::set<BufferId>& used_elsewhere,
                                      const ScheduleOptions::Trailing& options);

}  // namespace jitscope
