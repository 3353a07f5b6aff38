#include "views/models/session_follower.h"

#include <QFile>

#include "storage/commands.h"

namespace jitscope::views {
namespace {

constexpr int followIntervalMs = 200;
constexpr int64_t mostEntriesShown = 100;
constexpr int64_t mostMissesShown = 3;

std::filesystem::path nativePath(const QString& path) { return QFile::encodeName(path).toStdString(); }

SessionSnapshot readSnapshot(const QString& path, FunctionId selected, int64_t& chunkCursor) {
  storage::SessionReader reader(nativePath(path));
  SessionSnapshot snapshot{reader.info(), reader.functions(), reader.settings(), selected};
  if (selected == 0) return snapshot;
  snapshot.entries = reader.entries(selected, mostEntriesShown);
  snapshot.callers = reader.callers(selected);
  snapshot.missReasons = reader.miss_reasons(selected, mostMissesShown);
  snapshot.newPoints = reader.timing_points(selected, chunkCursor);
  return snapshot;
}

}  // namespace

struct SessionFollower::Reading {
  uint64_t generation = 0;
  int64_t chunkCursor = 0;
  SessionSnapshot snapshot;
  QString error;
};

SessionFollower::SessionFollower(QObject* parent) : QObject(parent) {
  sender_.setMaxThreadCount(1);
  timer_.setSingleShot(true);
  timer_.setInterval(followIntervalMs);
  connect(&timer_, &QTimer::timeout, this, &SessionFollower::requestReading);
}

SessionFollower::~SessionFollower() {
  sender_.clear();
  sender_.waitForDone();
  reader_.waitForDone();
}

void SessionFollower::open(const QString& path, bool mayAppearLater) {
  path_ = path;
  isWaitingForFile_ = mayAppearLater;
  select(0);
}

void SessionFollower::stopWaiting() {
  const bool neverAppeared = std::exchange(isWaitingForFile_, false) && !QFile::exists(path_);
  if (neverAppeared) path_.clear();
  requestReading();
}

void SessionFollower::select(FunctionId function) {
  selected_ = function;
  chunkCursor_ = 0;
  ++generation_;
  requestReading();
}

void SessionFollower::send(const Assignment& assignment) {
  sender_.start([this, path = path_, assignment] {
    try {
      storage::send_commands(nativePath(path), {assignment});
    } catch (const std::exception& error) {
      QMetaObject::invokeMethod(
          this, [this, message = QString::fromUtf8(error.what())] { emit sendFailed(message); });
    }
  });
}

void SessionFollower::requestReading() {
  if (path_.isEmpty()) return;
  if (isWaitingForFile_ && !QFile::exists(path_)) {
    timer_.start();
    return;
  }
  wantsAnotherReading_ = isReading_;
  if (std::exchange(isReading_, true)) return;
  reader_.start(
      [this, path = path_, selected = selected_, reading = Reading{generation_, chunkCursor_}]() mutable {
        try {
          reading.snapshot = readSnapshot(path, selected, reading.chunkCursor);
        } catch (const std::exception& error) {
          reading.error = QString::fromUtf8(error.what());
        }
        QMetaObject::invokeMethod(this, [this, reading = std::move(reading)] { accept(reading); });
      });
}

void SessionFollower::accept(const Reading& reading) {
  isReading_ = false;
  const bool isCurrent = reading.generation == generation_;
  if (isCurrent && reading.error.isEmpty()) chunkCursor_ = reading.chunkCursor;
  if (wantsAnotherReading_) requestReading();
  if (!isCurrent) return;
  if (!reading.error.isEmpty()) {
    emit readFailed(reading.error);
    return;
  }
  if (reading.snapshot.info.live) timer_.start();
  emit updated(reading.snapshot);
}

}  // namespace jitscope::views
