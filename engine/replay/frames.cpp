#include "engine/replay/frames.h"

#include <algorithm>

#include "engine/replay/nesting.h"

namespace jitscope::replay {

bool inline_into(Frame& caller, const Call& callee, const Settings& settings, const Model& model,
                 Doubts& doubts) {
  const Recording& recording = model.recording;
  if (caller.is_inlined || !caller.inlines) return caller.is_inlined;
  // A graph holds its function's own loops.
  if (callee.has(Call::batch)) {
    caller.inlined_ns += callee.run_ns();
    return true;
  }
  if (settings.mode == Mode::eager && caller.call.has(Call::ran_graph)) return false;
  if (!settings.device.is_cpu() && settings.device != caller.call.device) return false;
  if (std::ranges::count(caller.inlines->inlined, callee.function) == 0) {
    // A pattern ends at the first callback, and the code after that inlines whatever it can.
    const PatternPtr& pattern = recording.schemas[callee.schema].schema.pattern;
    if (model.times.of(caller.call.function, caller.call.device).calls_from_graphs) return false;
    if (callee.function == caller.call.function) {
      // Recursion is inlined only to a depth that is known when capturing, and is a callback otherwise.
      const auto stats = recording.functions.find(callee.function);
      if (stats != recording.functions.end() && stats->second.callbacks + stats->second.graph_breaks > 0) {
        return false;
      }
    } else {
      if (pattern && pattern->is_refusal) return false;
      ++doubts.guessed_inlinings;
    }
  }
  caller.inlined_ns += callee.run_ns();
  return true;
}

Device device_of(const Recording& recording, const Call& recorded, const FunctionPolicy& policy,
                 const Frame* caller) {
  if (!policy.settings().device.is_cpu()) return policy.settings().device;
  const bool was_called_from_a_device = caller != nullptr && !recording.calls[caller->index].device.is_cpu();
  if (was_called_from_a_device) return recorded.device.is_cpu() ? Device() : caller->call.device;
  if (recorded.has(Call::followed_tensor)) return recorded.device;
  return caller == nullptr ? Device() : caller->call.device;
}

Frame* caller_among(const Recording& recording, std::span<Frame> frames, const Call& callee) {
  const auto found = std::ranges::find_if(frames.rbegin(), frames.rend(), [&](const Frame& each) {
    return may_hold(recording.calls[each.index], callee);
  });
  return found == frames.rend() ? nullptr : &*found;
}

}  // namespace jitscope::replay
