#include "views/models/replay_desk.h"

#include <fmt/format.h>

#include <fstream>

#include "engine/core/errors.h"
#include "storage/recording_reader.h"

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
  if (const int64_t available = availableBytes(); calls_ * replayBytesPerCall > available) {
    throw UserError(fmt::format("replaying {} calls takes about {}, and {} is free; record a shorter run",
                                calls_, format_bytes(calls_ * replayBytesPerCall), format_bytes(available)));
  }
  storage::SessionReader session(session_);
  recording_ = std::make_unique<const replay::Recording>(storage::read_recording(session));
  return *recording_;
}

replay::Model& ReplayDesk::model(std::stop_token stop) {
  if (!model_) model_ = std::make_unique<replay::Model>(recording());
  model_->stop = std::move(stop);
  return *model_;
}

}  // namespace jitscope::views
