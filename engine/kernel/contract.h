#pragma once

#include <set>
#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Shrinks each temporary that lives inside one loop to the scratch that a single iteration needs. One
/// top-level loop gets at most `most_bytes` of it.
void contract_temporaries(std::vector<Nest>& nests, std::vector<Buffer>& buffers,
                          const std::set<BufferId>& used_elsewhere, int64_t most_bytes);

}  // namespace jitscope
