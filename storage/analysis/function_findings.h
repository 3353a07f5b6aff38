#pragma once

#include <vector>

#include "storage/analysis/findings.h"
#include "storage/analysis/sampled_time.h"

namespace jitscope::storage {

/// What the cache and the choice of a side cost a function, by the times of its calls.
void find_costly_choices(SessionReader& session, const FunctionRow& function, SampledTime& sampled,
                         std::vector<Finding>& findings);

/// The work that a function left to Python. These claim what the choices of all functions have left.
void find_work_left_to_python(SessionReader& session, const FunctionRow& function, SampledTime& sampled,
                              std::vector<Finding>& findings);

}  // namespace jitscope::storage
