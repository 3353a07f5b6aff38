#pragma once

#include "engine/replay/replay.h"
#include "storage/analysis/review.h"
#include "storage/read/history.h"

namespace jitscope::storage {

struct Prediction {
  replay::Outcome outcome;
  HistoryPtr history;
  Review review;
  /// How much sooner than the recording it ends.
  Estimate gain;
};

/// Replays under other settings, and keeps all that would have happened. The replay writes a session in
/// memory, so a prediction is read exactly as a recording is. Throws Cancelled.
Prediction predict_history(replay::Model& model, const replay::Variation& variation, const History& recorded);

}  // namespace jitscope::storage
