#pragma once

#include "engine/kernel/statement.h"

namespace jitscope {

/// Computes one statement on this thread, with no generated code: the scalars between a device's launches,
/// and what the device refuses. It reports no floating-point errors.
void interpret(const Statement& statement, char* const* buffers);

}  // namespace jitscope
