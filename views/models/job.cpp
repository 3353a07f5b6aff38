#include "views/models/job.h"

#include <sys/resource.h>
#include <unistd.h>

#include <QCoreApplication>
#include <QPointer>
#include <QThreadPool>
#include <vector>

#include "engine/core/cancellation.h"
#include "engine/core/clock.h"
#include "engine/core/thread_id.h"

namespace jitscope::views {
namespace {

/// The window and the profiled program come first when cores are short.
constexpr int workerNiceness = 5;

/// A thread for each busy job, so that a long search never holds up a view.
QThreadPool& workers() {
  static QThreadPool* const pool = [] {
    auto* made = new QThreadPool;
    made->setMaxThreadCount(32);
    qAddPostRoutine(Job::waitForAll);
    return made;
  }();
  return *pool;
}

std::vector<Job*> busyJobs;

}  // namespace

Job::Job(QString title, QObject* parent) : QObject(parent), title_(std::move(title)) {}

Job::~Job() {
  cancel();
  std::erase(busyJobs, this);
}

Job* Job::oldestBusy() { return busyJobs.empty() ? nullptr : busyJobs.front(); }

void Job::waitForAll() { workers().waitForDone(); }

void Job::cancel() {
  waiting_ = nullptr;
  if (running_) running_->source.request_stop();
}

void Job::enqueue(Pace pace, Task task) {
  if (pace == Pace::replace) cancel();
  waiting_ = std::move(task);
  if (!running_) launch();
}

void Job::launch() {
  running_ = std::make_shared<Context>();
  running_->startNs = now_ns();
  busyJobs.push_back(this);
  workers().start([self = QPointer(this), context = running_, task = std::exchange(waiting_, nullptr)] {
    setpriority(PRIO_PROCESS, own_thread_id(),
                std::max(workerNiceness, getpriority(PRIO_PROCESS, own_thread_id())));
    Ending ending;
    QString error;
    try {
      ending = task(*context);
    } catch (const Cancelled&) {
      ending = nullptr;
    } catch (const std::bad_alloc&) {
      error = tr("There is not enough memory for that.");
    } catch (const std::exception& problem) {
      error = QString::fromUtf8(problem.what());
    }
    QMetaObject::invokeMethod(QCoreApplication::instance(), [self, ending = std::move(ending), error] {
      if (self) self->finish(ending, error);
    });
  });
}

void Job::finish(const Ending& ending, const QString& error) {
  lastTookNs_ = now_ns() - running_->startNs;
  const bool isWanted = !std::exchange(running_, nullptr)->stop.stop_requested();
  std::erase(busyJobs, this);
  if (isWanted && ending) ending();
  if (isWanted && !error.isEmpty()) emit failed(error);
  if (running_) return;
  if (waiting_) {
    launch();
  } else {
    emit rested();
  }
}

}  // namespace jitscope::views
