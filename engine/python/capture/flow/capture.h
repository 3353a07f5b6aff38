#pragma once

#include <optional>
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
/// The same, but nothing if `thread_time_ns` comes to `deadline_ns` first.
std::optional<Capture> capture_by(int64_t deadline_ns, Slots& slots, const Widener& widens, CodeCache& codes,
                                  bool ignores_modes = false);

}  // namespace jitscope::python
