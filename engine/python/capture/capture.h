#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "engine/python/captured.h"

namespace jitscope::python {

/// Whether a dial is to be an input.
using Widener = std::function<bool(const Dial&)>;

struct Capture {
  /// While these hold, capturing again would end the same way.
  Guards guards;
  std::variant<CapturedGraph, FellBack> outcome;
  /// The jitted and recorded functions that were inlined.
  std::vector<FunctionId> inlined;
  bool has_loop = false;
  /// Some op needed a size as a constant, so none is an input.
  bool has_fixed_sizes = false;
};

/// Traces one call, or with `frames` the rest of one, up to where Python is needed. It runs none of the
/// user's code and changes nothing that the program can see. The slots are left as passing the guards would
/// leave them. With `ignores_modes`, it also inlines functions whose mode is eager.
Capture capture(Slots& slots, const Widener& widens, CodeCache& codes, const LiveFrames* frames = nullptr,
                bool ignores_modes = false);

}  // namespace jitscope::python
