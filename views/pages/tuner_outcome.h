#pragma once

#include <array>

#include "views/models/rows_model.h"
#include "views/widgets/plot.h"

namespace jitscope::views {

/// What a change of settings did, or would do: up to three runs or stretches of one, side by side.
struct TunerOutcome {
  std::array<QString, 3> titles;
  std::vector<Row> rows;
  /// Of the selected function.
  Plot course;
  Plot spread;
};

/// Before and after the latest live change. Both throw Cancelled.
TunerOutcome liveOutcome(const Scene& scene, const std::stop_token& stop);
/// Recorded, predicted and run again. Either of the last two may be null.
TunerOutcome replayedOutcome(const Scene& scene, const storage::HistoryPtr& predicted,
                             const storage::HistoryPtr& verified, const std::stop_token& stop);

}  // namespace jitscope::views
