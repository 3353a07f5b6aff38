#include "views/models/session_follower.h"

#include <QFile>

#include "engine/core/clock.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

constexpr int followIntervalMs = 200;
constexpr int64_t patienceNs = 500'000'000;
/// Following rests this many times as long as it worked, to leave the cores to the program that it times.
constexpr int64_t restPerWork = 3;

}  // namespace

SessionFollower::SessionFollower(QObject* parent) : QObject(parent) {
  timer_.setSingleShot(true);
  connect(&timer_, &QTimer::timeout, this, &SessionFollower::read);
  connect(&reading_, &Job::failed, this, &SessionFollower::failed);
  connect(&finding_, &Job::failed, this, &SessionFollower::failed);
}

void SessionFollower::open(const QString& path, bool mayAppearLater) {
  reading_.cancel();
  finding_.cancel();
  path_ = path;
  isWaitingForFile_ = mayAppearLater;
  reader_ = std::make_shared<storage::HistoryReader>();
  history_ = nullptr;
  findings_ = nullptr;
  nextFindingsNs_ = 0;
  read();
  emit updated();
}

void SessionFollower::stopWaiting() {
  if (std::exchange(isWaitingForFile_, false) && !QFile::exists(path_)) path_.clear();
  read();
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
      [path = nativePath(path_), reader = reader_, before = history_](Job::Context& context) {
        if (before && before->is_partial) {
          int64_t calls = 1;
          for (const storage::FunctionHistory& function : before->functions) calls += function.stats.calls;
          context.done = static_cast<int>(100 * before->calls.size() / calls);
          context.total = 100;
        }
        storage::SessionReader session(path);
        auto history = std::make_shared<const storage::History>(
            reader->read(session, before ? patienceNs : patienceNs / 10, context.stop));
        return std::pair(std::move(history), now_ns() - context.startNs);
      },
      [this](auto reading) { accept(std::move(reading.first), reading.second); });
}

void SessionFollower::accept(storage::HistoryPtr history, int64_t tookNs) {
  const bool isFirst = !history_;
  const bool hasEnded = history_ && history_->info.live && !history->info.live;
  history_ = std::move(history);
  if (history_->is_partial) {
    read();
  } else if (history_->info.live) {
    timer_.start(std::clamp(static_cast<int>(restPerWork * tookNs / 1'000'000), followIntervalMs,
                            5 * followIntervalMs));
  }
  if (isFirst || hasEnded ||
      (history_->info.live && finding_.running() == nullptr && now_ns() > nextFindingsNs_))
    findLosses();
  emit updated();
}

void SessionFollower::findLosses() {
  finding_.submit(
      Job::Pace::follow,
      [path = nativePath(path_)](Job::Context& context) {
        storage::SessionReader session(path);
        auto findings = std::make_shared<const std::vector<storage::Finding>>(storage::find_losses(session));
        return std::pair(std::move(findings), now_ns() - context.startNs);
      },
      [this](auto found) {
        findings_ = std::move(found.first);
        nextFindingsNs_ = now_ns() + std::max(patienceNs, 4 * restPerWork * found.second);
        emit foundLosses();
      });
}

}  // namespace jitscope::views
