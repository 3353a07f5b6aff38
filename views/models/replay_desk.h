#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "engine/replay/simulation.h"

namespace jitscope::views {

/// Loads a session for replay when that is first needed, because it takes far more memory than viewing.
class ReplayDesk {
 public:
  ReplayDesk(std::filesystem::path session, int64_t calls) : session_(std::move(session)), calls_(calls) {}

  /// For any thread. Throws UserError if it would not fit in memory.
  const replay::Recording& recording();
  /// For one job only, because a model learns as it is used.
  replay::Model& model(std::stop_token stop);

 private:
  std::filesystem::path session_;
  int64_t calls_;
  std::mutex mutex_;
  std::unique_ptr<const replay::Recording> recording_;
  std::unique_ptr<replay::Model> model_;
};

}  // namespace jitscope::views
