#pragma once

#include "engine/kernel/statement.h"

namespace jitscope {

/// How two statements constrain each other, weakest first.
enum class Dependence : uint8_t {
  none,
  /// Each iteration of the loop touches only what the same iteration of the other does, so they may share it.
  same_iteration,
  /// The earlier statement must finish the loop before the later one starts it.
  whole_loop,
};

/// At loop `depth`, for two statements that already share every loop outside it.
Dependence dependence(const Statement& first, const Statement& second, size_t depth);

}  // namespace jitscope
