#pragma once

#include <QString>
#include <memory>
#include <mutex>

#include "engine/replay/simulation.h"
#include "storage/analysis/prediction.h"

namespace jitscope::views {

/// Loads a session for replay when that is first needed, because it takes far more memory than viewing.
class ReplayDesk {
 public:
  ReplayDesk(QString path, storage::HistoryPtr recorded)
      : path_(std::move(path)), recorded_(std::move(recorded)) {}

  /// For any thread. Throws UserError if it would not fit in memory.
  const replay::Recording& recording();
  /// For one job only, because a model learns as it is used. Null if the variation would have changed no
  /// setting.
  std::shared_ptr<const storage::Prediction> predict(const replay::Variation& variation,
                                                     std::stop_token stop);

 private:
  QString path_;
  storage::HistoryPtr recorded_;
  std::mutex mutex_;
  std::unique_ptr<const replay::Recording> recording_;
  std::unique_ptr<replay::Model> model_;
};

}  // namespace jitscope::views
