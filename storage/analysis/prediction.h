#pragma once

#include "engine/replay/replay.h"
#include "storage/analysis/findings.h"
#include "storage/read/history.h"

namespace jitscope::storage {

struct Prediction {
  replay::Outcome outcome;
  HistoryPtr history;
  std::vector<Finding> findings;
  /// The time in all functions that the same model gives with nothing varied, which shows its error.
  std::optional<int64_t> baseline_ns;
};

/// Replays under other settings, and keeps all that would have happened. The replay writes a session in
/// memory, so a prediction is read exactly as a recording is. Throws Cancelled.
Prediction predict_history(replay::Model& model, const replay::Variation& variation, const History& recorded);

}  // namespace jitscope::storage
