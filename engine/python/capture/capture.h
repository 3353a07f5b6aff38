#pragma once

#include <variant>
#include <vector>

#include "engine/policy/function_policy.h"
#include "engine/python/captured.h"

namespace jitscope::python {

struct Capture {
  /// While these hold, capturing again would end the same way.
  Guards guards;
  std::variant<CapturedGraph, FellBack> outcome;
  /// The jitted and recorded functions that were inlined.
  std::vector<FunctionId> inlined;
};

/// Traces one call, or with `frames` the rest of one, up to where Python is needed. It runs none of the
/// user's code and changes nothing that the program can see. The slots are left as passing the guards would
/// leave them.
Capture capture(Slots& slots, FunctionPolicy& policy, CodeCache& codes, const LiveFrames* frames = nullptr);

}  // namespace jitscope::python
