#pragma once

#include <cstdint>
#include <span>
#include <stop_token>

#include <optional>
#include <set>
#include "engine/replay/build_costs.h"
#include "engine/replay/capture_model.h"
#include "engine/replay/device_times.h"
#include "engine/replay/outcome.h"
#include "engine/replay/unrecorded_calls.h"
#include "engine/replay/variation.h"

namespace jitscope::replay {

class Witness;

/// What stands in for the program. Building it takes a pass over the calls, so what-ifs share one.
struct Model {
  explicit Model(const Recording& recorded)
      : recording(recorded),
        times(recorded),
        plain(recorded, times),
        unrecorded(recorded, plain),
        costs(recorded),
        captures(recorded) {}

  const Recording& recording;
  DeviceTimes times;
  PlainTimes plain;
  UnrecordedCalls unrecorded;
  BuildCosts costs;
  CaptureModel captures;
  /// A simulation with all as it was recorded, once one has been needed.
  std::optional<Outcome> unvaried;
  /// Once this is asked for, a simulation throws Cancelled.
  std::stop_token stop;
};

/// Plays the program's part towards a fresh policy: it tries entries, captures, compiles and times the calls.
/// The functions in `as_recorded` do what they did in the program.
Outcome simulate(Model& model, const Variation& variation, const std::set<FunctionId>& as_recorded,
                 Witness* witness = nullptr);

/// The same for some of the recording's steps, without the stats of calls. It stops once `self_ns` is over
/// `most_ns`.
Outcome simulate_briefly(Model& model, const Variation& variation, std::span<const Recording::Step> steps,
                         int64_t most_ns);

}  // namespace jitscope::replay
