#pragma once

#include <cstdint>
#include <map>

#include "engine/replay/plain_times.h"

namespace jitscope::replay {

/// A function that `auto` let go, and that any other mode would have recorded throughout.
struct LetGo {
  /// All that it would get from plain Python, by how densely they came while it was recorded.
  int64_t calls = 0;
  /// Of one call, without its callees.
  int64_t self_ns = 0;
  /// The nearest caller that kept its counts, whose own time holds the rest. 0 if there is none.
  FunctionId host = 0;
};

std::map<FunctionId, LetGo> find_let_go(const Recording& recording, const PlainTimes& plain);

}  // namespace jitscope::replay
