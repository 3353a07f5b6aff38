#pragma once

#include <optional>
#include <set>
#include <vector>

#include "engine/devices/cpu/stretch.h"

namespace jitscope::cpu {

/// How to run several iterations of a stretch at once, each in a lane.
struct VectorPlan {
  /// A store, and another access that may meet it in another iteration.
  struct Hazard {
    enum class Kind : uint8_t { earlier_load, later_load, store };

    const Access* store = nullptr;
    const Access* other = nullptr;
    Kind kind = Kind::store;
  };

  unsigned width = 1;
  /// What depends on the iteration before, such as a sum. It is computed for one lane after the other, and so
  /// keeps its order and its bits.
  std::set<BufferId> serial;
  /// The blocks that such a value decides.
  std::set<BlockId> serial_blocks;
  std::vector<const Access*> stores;
  std::vector<Hazard> hazards;

  [[nodiscard]] bool has_serial_operand(const Statement& map) const;
};

/// Nothing if vectors cannot serve, or would gain too little.
std::optional<VectorPlan> plan_vectors(const Schedule& schedule, const CountedLoop& loop, Stretch& stretch,
                                       const Host& host);

}  // namespace jitscope::cpu
