#include "engine/replay/doubts.h"

#include <fmt/format.h>

namespace jitscope::replay {

void Doubts::note_moved(const Call& call, const Call& recorded, const DeviceTimes::Estimate& estimate,
                        const Recording& recording) {
  ++moved_calls;
  if (!estimate.knows_side) ++without_side[call.side()];
  if (!estimate.knows_device) ++without_device[{call.device, recorded.device}];
  if (call.side() == recorded.side()) return;
  const PatternPtr& pattern = recording.schemas[call.schema].schema.pattern;
  if (call.side() == Side::eager && pattern && !pattern->inlined.empty()) ++calls_with_unseen_children;
}

void Doubts::state(Outcome::Function& function, const DeviceTimes& times, const BuildCosts& costs) const {
  FunctionStats& stats = function.stats;
  std::vector<std::string>& unknowns = function.unknowns;
  function.estimated_entries = estimated_entries;
  function.estimated_calls = moved_calls;
  for (const auto& [devices, calls] : without_device) {
    const std::string wanted = devices.first.name();
    const std::string recorded = devices.second.name();
    if (times.has_run_on(function.id, devices.first)) {
      unknowns.push_back(
          fmt::format("{} calls are unlike any that ran on {}, so they are counted at their time on {}",
                      calls, wanted, recorded));
    } else {
      unknowns.push_back(
          fmt::format("it never ran on {}, so its times and verdicts are those of {}", wanted, recorded));
    }
  }
  for (const Side side : {Side::graph, Side::eager}) {
    if (without_side[side] == 0) continue;
    (side == Side::graph ? stats.graph_seconds : stats.eager_seconds).reset();
    stats.speedup.reset();
    unknowns.push_back(fmt::format("{} was never timed on such calls, so {} are counted at their {} time",
                                   name_of(side), without_side[side], name_of(opposite_of(side))));
  }
  if (stats.compiles > 0 && !costs.has_seen_a_compile()) {
    unknowns.emplace_back(
        "nothing was compiled in the recording, so compile times and bytes are a rule of thumb");
  }
  if (unsigned_calls > 0) {
    unknowns.push_back(
        fmt::format("{} calls have no recorded signature, and are left as they ran", unsigned_calls));
  }
  if (calls_with_unseen_children > 0) {
    unknowns.push_back(fmt::format(
        "{} of its calls had inlined other functions, whose calls are estimated from its eager ones",
        calls_with_unseen_children));
  }
  if (guessed_inlinings > 0) {
    unknowns.push_back(
        fmt::format("{} calls that it made are taken to be inlined into its graphs", guessed_inlinings));
  }
  if (stats.graph_breaks + stats.callbacks > 0) {
    unknowns.emplace_back(
        "the code after its callbacks and graph breaks is taken to be compiled, and to inline, as it did");
  }
}

}  // namespace jitscope::replay
