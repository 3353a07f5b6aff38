#pragma once

#include <string>
#include <vector>

#include "engine/devices/ascend/operator_call.h"

namespace jitscope::ascend {

/// The calls that compute a statement in this run, with their intermediates in workspaces from number 1 on.
/// Only the last call writes the result. Throws Unsupported if the host must compute it.
std::vector<OperatorCall> translate(const Statement& statement, const std::vector<Buffer>& buffers,
                                    const TaskMemory& memory);

/// Why `translate` would throw, as far as that is known before a run; otherwise empty.
Reason refusal(const Statement& statement);
/// The same for a chip that turns an infinity into a large number, and NaN into 0.
Reason refusal_where_floats_saturate(const Statement& statement);

}  // namespace jitscope::ascend
