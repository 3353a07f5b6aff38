#include "engine/replay/hindsight.h"

#include <algorithm>
#include <vector>

namespace jitscope::replay {

int64_t best_in_hindsight_ns(const Model& model) {
  const Recording& recording = model.recording;
  // By thread: the best of what has returned inside each call in progress, and first of all outside any.
  std::vector<std::vector<int64_t>> stacks(recording.thread_ids.size(), {0});
  for (const Recording::Step& step : recording.steps) {
    if (!step.is_of_a_call()) continue;
    std::vector<int64_t>& stack = stacks[step.thread];
    if (step.kind == Recording::Step::Kind::begin) stack.push_back(0);
    if (step.kind == Recording::Step::Kind::begin || stack.size() == 1) continue;
    const Call& call = recording.calls[step.index];
    const int64_t children_ns = stack.back();
    stack.pop_back();
    int64_t best_ns = INT64_MAX;
    for (const Device device : recording.devices) {
      if (device != call.device && call.has(Call::followed_tensor)) continue;
      const DeviceTimes::Estimate graph = model.times.estimate(step.index, device, Side::graph);
      const bool would_inline = call.side() == Side::eager && graph.knows_side;
      best_ns =
          std::min({best_ns, model.times.estimate(step.index, device, Side::eager).self_ns + children_ns,
                    graph.self_ns + (would_inline ? 0 : children_ns)});
    }
    stack.back() += best_ns;
  }
  int64_t total_ns = 0;
  for (const std::vector<int64_t>& stack : stacks) {
    for (const int64_t part_ns : stack) total_ns += part_ns;
  }
  return total_ns;
}

}  // namespace jitscope::replay
