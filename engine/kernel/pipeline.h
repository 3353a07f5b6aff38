#pragma once

#include <set>
#include <vector>

#include "engine/kernel/options.h"
#include "engine/kernel/stages.h"

/// The steps of scheduling that are the same for every device.
namespace jitscope {

/// Splits a block at its checks, and without full fusion also between its ops.
std::vector<Stage> stages_of(LoweredBlock block, const std::set<BufferId>& symbols,
                             const ScheduleOptions& options);

/// Fuses one stage's statements, and runs `options.nest_passes` on the result. Other stages touch `shared`
/// too.
std::vector<Nest> nests_of(std::vector<Statement> statements, std::vector<Buffer>& buffers,
                           const std::set<BufferId>& shared, const ScheduleOptions& options);

}  // namespace jitscope
