#pragma once

#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// Shrinks each temporary that lives inside one loop to the scratch that a single iteration needs.
void contract_temporaries(std::vector<Nest>& nests, std::vector<Buffer>& buffers);

}  // namespace jitscope
