#pragma once

#include <cstdint>
#include <span>
#include <stop_token>

#include "engine/replay/build_costs.h"
#include "engine/replay/capture_model.h"
#include "engine/replay/device_times.h"
#include "engine/replay/outcome.h"
#include "engine/replay/variation.h"

namespace jitscope::replay {

class Witness;

/// What stands in for the program. Building it takes a pass over the calls, so what-ifs share one.
struct Model {
  explicit Model(const Recording& recorded)
      : recording(recorded), times(recorded), costs(recorded), captures(recorded) {}

  const Recording& recording;
  DeviceTimes times;
  BuildCosts costs;
  CaptureModel captures;
  /// Once this is asked for, a simulation throws Cancelled.
  std::stop_token stop;
};

/// Plays the program's part towards a fresh policy: it tries entries, captures, compiles and times the calls.
Outcome simulate(Model& model, const Variation& variation, Witness* witness = nullptr);

/// The same for some of the recording's steps, without the stats of calls. It stops once `self_ns` is over
/// `most_ns`.
Outcome simulate_briefly(Model& model, const Variation& variation, std::span<const Recording::Step> steps,
                         int64_t most_ns);

}  // namespace jitscope::replay
