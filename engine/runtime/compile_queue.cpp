#include "engine/runtime/compile_queue.h"

#include <pthread.h>
#include <sys/resource.h>

#include <system_error>
#include <utility>

#include "engine/core/clock.h"
#include "engine/runtime/thread_pool.h"

namespace jitscope {
namespace {

struct ThreadUsage {
  int64_t busy_ns = 0;
  int64_t preemptions = 0;

  static ThreadUsage now() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    const auto in_ns = [](timeval time) { return time.tv_sec * 1'000'000'000 + time.tv_usec * 1000; };
    return {in_ns(usage.ru_utime) + in_ns(usage.ru_stime), usage.ru_nivcsw};
  }
};

/// Preemptions tell a shared core from a wait for the disk or a lock.
Room room_since(const ThreadUsage& before, int64_t duration_ns) {
  constexpr int64_t longest_turn_ns = 15'000'000;
  if (duration_ns < longest_turn_ns) return Room::unknown;
  const ThreadUsage after = ThreadUsage::now();
  const bool is_crowded = 4 * (after.busy_ns - before.busy_ns) < 3 * duration_ns &&
                          after.preemptions - before.preemptions > duration_ns / longest_turn_ns;
  return is_crowded ? Room::crowded : Room::spare;
}

}  // namespace

CompileResult compile(const Graph& graph, Target target) {
  const CompileActivity::Running running;
  const ThreadUsage before = ThreadUsage::now();
  CompileResult result{.start_ns = now_ns()};
  try {
    result.executable = std::make_shared<const Executable>(graph, target);
    result.setup_ns = result.executable->setup_ns();
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  result.duration_ns = now_ns() - result.start_ns;
  result.room = room_since(before, result.duration_ns);
  return result;
}

CompileQueue& CompileQueue::shared() {
  static CompileQueue* const queue = [] {
    guard_compiles_against_fork();
    const auto in_child = [] {
      shared().running_ = false;
      shared().mutex_.unlock();
    };
    pthread_atfork([] { shared().mutex_.lock(); }, [] { shared().mutex_.unlock(); }, in_child);
    return new CompileQueue;
  }();
  return *queue;
}

std::shared_ptr<CompileJob> CompileQueue::submit(std::shared_ptr<const Graph> graph, Target target) {
  auto job = std::make_shared<CompileJob>();
  job->graph = std::move(graph);
  job->target = target;
  const std::scoped_lock lock(mutex_);
  jobs_.emplace_back(job);
  ensure_running();
  return job;
}

bool CompileQueue::is_done(const CompileJob& job) {
  if (!job.done && !running_) {
    const std::scoped_lock lock(mutex_);
    ensure_running();
  }
  return job.done;
}

void CompileQueue::ensure_running() {
  if (running_ || shut_down_ || jobs_.empty()) return;
  try {
    start_background_thread([this] { serve(); });
    running_ = true;
  } catch (const std::system_error&) {
    return;  // Calls stay eager, and the next one tries again.
  }
}

void CompileQueue::serve() {
  std::unique_lock lock(mutex_);
  for (; !jobs_.empty() && !shut_down_; jobs_.pop_front()) {
    const std::shared_ptr<CompileJob> job = jobs_.front().lock();
    if (!job) continue;
    lock.unlock();
    CompileResult result = compile(*job->graph, job->target);
    lock.lock();
    job->result = std::move(result);
    job->done = true;
  }
  running_ = false;
  running_.notify_all();
}

void CompileQueue::shut_down() {
  {
    const std::scoped_lock lock(mutex_);
    shut_down_ = true;
  }
  running_.wait(true);
  stop_compiles();
}

}  // namespace jitscope
