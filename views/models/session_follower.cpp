#include "views/models/session_follower.h"

#include <QFile>

#include "engine/core/clock.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

constexpr int followIntervalMs = 200;
constexpr int64_t patienceNs = 500'000'000;

}  // namespace

SessionFollower::SessionFollower(QObject* parent) : QObject(parent) {
  timer_.setSingleShot(true);
  connect(&timer_, &QTimer::timeout, this, &SessionFollower::read);
  connect(&reading_, &Job::failed, this, [this](const QString& message) {
    if (!history_) open({});
    emit failed(message);
  });
  connect(&finding_, &Job::failed, this, &SessionFollower::failed);
}

void SessionFollower::open(const QString& path, bool mayAppearLater) {
  reading_.cancel();
  finding_.cancel();
  path_ = path;
  isWaitingForFile_ = mayAppearLater;
  reader_ = std::make_shared<storage::HistoryReader>();
  history_ = nullptr;
  review_ = nullptr;
  nextFindingsNs_ = 0;
  read();
  emit updated();
}

void SessionFollower::stopWaiting() {
  if (std::exchange(isWaitingForFile_, false) && !QFile::exists(path_)) {
    open({});
  } else {
    read();
  }
}

void SessionFollower::read() {
  timer_.stop();
  if (path_.isEmpty()) return;
  if (isWaitingForFile_ && !QFile::exists(path_)) {
    timer_.start(followIntervalMs / 4);
    return;
  }
  reading_.submit(
      Job::Pace::follow,
      [path = path_, reader = reader_, before = history_](Job::Context& context) {
        if (before && before->is_partial) {
          int64_t calls = 1;
          for (const storage::FunctionHistory& function : before->functions) calls += function.stats.calls;
          context.done = static_cast<int>(100 * before->calls.size() / calls);
          context.total = 100;
        }
        storage::SessionReader session(nativePath(path));
        if (before) session.expect_recording(before->info);
        return std::make_shared<const storage::History>(
            reader->read(session, before ? patienceNs : patienceNs / 10, context.stop));
      },
      [this](storage::HistoryPtr history) { accept(std::move(history)); });
}

void SessionFollower::accept(storage::HistoryPtr history) {
  const bool isFirst = !history_;
  const bool hasEnded = history_ && history_->info.live && !history->info.live;
  if (history_ && history_->info.numbering != history->info.numbering) review_ = nullptr;
  history_ = std::move(history);
  if (history_->is_partial) {
    read();
  } else if (history_->info.live) {
    timer_.start(std::clamp(static_cast<int>(restPerWork * reading_.lastTookNs() / 1'000'000),
                            followIntervalMs, 5 * followIntervalMs));
  }
  if (isFirst || hasEnded ||
      (history_->info.live && finding_.running() == nullptr && now_ns() > nextFindingsNs_)) {
    findLosses();
  }
  emit updated();
}

void SessionFollower::findLosses() {
  finding_.submit(
      Job::Pace::follow,
      [path = nativePath(path_), history = history_](Job::Context& context) {
        storage::SessionReader session(path);
        return std::make_shared<const storage::Review>(
            storage::review_session(session, history->samples, context.stop));
      },
      [this](auto review) {
        review_ = std::move(review);
        nextFindingsNs_ = now_ns() + std::max(patienceNs, 4 * restPerWork * finding_.lastTookNs());
        emit foundLosses();
      });
}

}  // namespace jitscope::views
