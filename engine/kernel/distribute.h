#pragma once

#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/statement.h"

namespace jitscope {

/// Undoes the sharing of outer loops where it would leave most of a device's threads idle. What those loops
/// hold then gets a nest each, and so a launch of its own.
void distribute_loops(std::vector<Nest>& nests, const ScheduleOptions::Spread& options);

}  // namespace jitscope
