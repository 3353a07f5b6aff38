#pragma once

#include <set>
#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Shrinks each temporary that lives inside one loop to the scratch that a single iteration needs.
void contract_temporaries(std::vector<Nest>& nests, std::vector<Buffer>& buffers,
                          const std::set<BufferId>& used_elsewhere);

}  // namespace jitscope
