#pragma once

#include <vector>

#include "storage/analysis/findings.h"
#include "storage/analysis/sampled_time.h"

namespace jitscope::storage {

/// What the samples show and no other finding has claimed: libraries, code that was never tried as a graph,
/// and jitscope's own cost.
void find_hot_code(const std::vector<FunctionRow>& functions, SampledTime& sampled,
                   std::vector<Finding>& findings);

}  // namespace jitscope::storage
