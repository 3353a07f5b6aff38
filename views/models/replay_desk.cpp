#include "views/models/replay_desk.h"

#include <fmt/format.h>

#include <fstream>

#include "engine/core/errors.h"
#include "storage/read/recording_reader.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

/// The call, its two steps and what a prediction keeps of it.
constexpr int64_t replayBytesPerCall = 150;

int64_t availableBytes() {
  std::ifstream figures("/proc/meminfo");
  for (std::string word; figures >> word;) {
    if (int64_t kibibytes = 0; word == "MemAvailable:" && figures >> kibibytes) return kibibytes * 1024;
  }
  return INT64_MAX;
}

}  // namespace

const replay::Recording& ReplayDesk::recording() {
  const std::scoped_lock lock(mutex_);
  if (recording_) return *recording_;
  const int64_t calls = recorded_->calls.size();
  if (const int64_t available = availableBytes(); calls * replayBytesPerCall > available) {
    throw UserError(fmt::format("replaying {} calls takes about {}, and {} is free; record a shorter run",
                                calls, format_bytes(calls * replayBytesPerCall), format_bytes(available)));
  }
  storage::SessionReader session(nativePath(path_));
  session.expect_recording(recorded_->info);
  recording_ = std::make_unique<const replay::Recording>(storage::read_recording(session));
  return *recording_;
}

std::shared_ptr<const storage::Prediction> ReplayDesk::predict(const replay::Variation& variation,
                                                               std::stop_token stop) {
  if (!variation.matters_to(recording())) return nullptr;
  if (!model_) model_ = std::make_unique<replay::Model>(recording());
  model_->stop = std::move(stop);
  return std::make_shared<const storage::Prediction>(
      storage::predict_history(*model_, variation, *recorded_));
}

}  // namespace jitscope::views
