#pragma once

#include <variant>
#include <vector>

#include "engine/python/execution/captured.h"

namespace jitscope::python {

struct Capture {
  /// While these hold, capturing again would end the same way.
  Guards guards;
  std::variant<CapturedGraph, Fallback> outcome;
  /// The jitted and recorded functions that were inlined.
  std::vector<FunctionId> inlined;
  bool has_loop = false;
  /// Some op needed a size as a constant, so none is an input.
  bool has_fixed_sizes = false;
};

/// Traces one call, or the rest of one from its frames, up to where Python is needed. It runs none of the
/// user's code and changes nothing that the program can see. The slots are left as passing the guards would
/// leave them. With `ignores_modes`, it also inlines functions whose mode is eager.
Capture capture(Slots& slots, const Widener& widens, CodeCache& codes, bool ignores_modes = false);
/// The same, but it throws `TracedTooMuch` after that many groups of instructions.
Capture capture_within(int64_t groups, Slots& slots, const Widener& widens, CodeCache& codes,
                       bool ignores_modes);

}  // namespace jitscope::python
