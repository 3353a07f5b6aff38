#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/policy/profile.h"
#include "engine/replay/outcome.h"
#include "engine/replay/recording.h"

namespace jitscope::replay {

struct Tuning {
  Profile profile;
  /// A run with the profile.
  Outcome predicted;
  /// The time in all functions: as measured, and as best_in_hindsight_ns gives it.
  int64_t recorded_ns = 0;
  int64_t hindsight_ns = 0;
  int64_t replays = 0;
  /// What the search could not decide or change, in words.
  std::vector<std::string> notes;
};

/// It is called before each function is searched, with how many have been.
using TuningProgress = std::function<void(size_t done, size_t total, const std::string& function)>;

/// Searches each function's settings by replay. With a budget, the entries of all functions stay within that
/// many bytes.
Tuning tune(const Recording& recording, std::optional<int64_t> memory_budget, const TuningProgress& progress,
            std::stop_token stop = {});

}  // namespace jitscope::replay
