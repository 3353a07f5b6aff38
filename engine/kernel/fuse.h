#pragma once

#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Lets statements share loops, from the outermost inward, and orders the nests so that every dependence
/// holds. Each statement still runs once over its whole domain, so no warning is lost or doubled.
std::vector<Nest> fuse(std::vector<Statement> statements, const ScheduleOptions::Fuse& options);

}  // namespace jitscope
