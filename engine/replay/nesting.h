#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/replay/recording.h"

namespace jitscope::replay {

/// Of two calls that are in progress together. A batch that CPython runs stays open after its loop has ended.
inline bool may_hold(const Call& outer, const Call& inner) {
  return !outer.has(Call::batch) || (outer.children_ns > 0 && inner.start_ns < outer.end_ns());
}

/// Whether it is such a batch, which began inside `outer` and is over once that is.
inline bool ends_with(const Call& inner, const Call& outer) {
  return inner.has(Call::batch) && may_hold(outer, inner);
}

/// Calls `visit(call, caller)` with positions in Recording::calls, as each call ends. A batch ends with the
/// call around it at the latest.
template <class Visit>
void for_each_nested_call(const Recording& recording, const Visit& visit) {
  std::vector<std::vector<uint32_t>> stacks(recording.thread_ids.size());
  for (const Recording::Step& step : recording.steps) {
    if (!step.is_of_a_call()) continue;
    std::vector<uint32_t>& stack = stacks[step.thread];
    if (step.kind == Recording::Step::Kind::begin) {
      stack.push_back(step.index);
      continue;
    }
    const auto found = std::ranges::find(stack.rbegin(), stack.rend(), step.index);
    if (found == stack.rend()) continue;
    const ptrdiff_t own = stack.rend() - found - 1;
    for (ptrdiff_t place = std::ssize(stack) - 1; place >= own; --place) {
      const Call& call = recording.calls[stack[place]];
      if (place > own && !ends_with(call, recording.calls[step.index])) continue;
      const auto caller = std::find_if(stack.rend() - place, stack.rend(),
                                       [&](uint32_t each) { return may_hold(recording.calls[each], call); });
      visit(stack[place], caller == stack.rend() ? std::nullopt : std::optional(*caller));
      stack.erase(stack.begin() + place);
    }
  }
}

}  // namespace jitscope::replay
