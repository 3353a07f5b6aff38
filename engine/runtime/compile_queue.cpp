#include "engine/runtime/compile_queue.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <system_error>
#include <utility>

#include "engine/core/clock.h"
#include "engine/core/errors.h"
#include "engine/core/fork.h"
#include "engine/reasons/why.h"
#include "engine/runtime/compile_gate.h"
#include "engine/runtime/host/thread_pool.h"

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
Contention contention_since(const ThreadUsage& before, int64_t duration_ns) {
  constexpr int64_t longest_turn_ns = 15'000'000;
  if (duration_ns < longest_turn_ns) return Contention::unknown;
  const ThreadUsage after = ThreadUsage::now();
  const bool is_crowded = 4 * (after.busy_ns - before.busy_ns) < 3 * duration_ns &&
                          after.preemptions - before.preemptions > duration_ns / longest_turn_ns;
  return is_crowded ? Contention::shared_core : Contention::none;
}

/// 0 if its thread has ended.
int64_t read_ns(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// A compile usually takes 0.4 ms for a node, and a vendor's compiler is slower.
int64_t allowance_ns(const Graph& graph, Target target) {
  const int64_t for_cpu_ns = 3'000'000'000 + 2'000'000 * static_cast<int64_t>(count_nodes(graph));
  return target.device.is_cpu() ? for_cpu_ns : 10 * for_cpu_ns;
}

CompileResult compile(const Graph& graph, Target target, const Checkpoint& checkpoint) {
  const CompileActivity::Running running;
  const ThreadUsage before = ThreadUsage::now();
  CompileResult result{.start_ns = now_ns()};
  try {
    result.executable = std::make_shared<const Executable>(graph, target, checkpoint);
    result.setup_ns = result.executable->setup_ns();
  } catch (const std::exception& error) {
    result.error = reason_of(error);
  }
  result.duration_ns = now_ns() - result.start_ns;
  result.contention = contention_since(before, result.duration_ns);
  return result;
}

}  // namespace

CompileJob::CompileJob(std::shared_ptr<const Graph> to_compile, Target to_run_on)
    : graph(std::move(to_compile)), target(to_run_on), allowed_ns(allowance_ns(*graph, target)) {}

CompileQueue& CompileQueue::shared() {
  static CompileQueue* const queue = [] {
    guard_compiles_against_fork();
    on_fork(ForkStage::compile_queue, {[] { shared().mutex_.lock(); }, [] { shared().mutex_.unlock(); },
                                       [] { shared().forget_threads(); }});
    return new CompileQueue;
  }();
  return *queue;
}

void CompileQueue::forget_threads() {
  for (const std::weak_ptr<CompileJob>& queued : jobs_) {
    const std::shared_ptr<CompileJob> job = queued.lock();
    if (!job) continue;
    job->has_thread_ = false;
    job->start_.reset();
  }
  jobs_in_progress_ = 0;
  running_ = false;
  std::construct_at(&changed_);
  mutex_.unlock();
}

std::shared_ptr<CompileJob> CompileQueue::submit(std::shared_ptr<const Graph> graph, Target target) {
  auto job = std::make_shared<CompileJob>(std::move(graph), target);
  const std::scoped_lock lock(mutex_);
  job->is_queued_ = true;
  jobs_.emplace_back(job);
  ensure_running();
  return job;
}

void CompileQueue::resume(CompileJob& job) {
  const std::scoped_lock lock(mutex_);
  job.is_on_hold = false;
  if (!job.has_thread_) ensure_running();
}

bool CompileQueue::is_done(const CompileJob& job) {
  if (!job.done && !running_ && !job.is_on_hold) {
    const std::scoped_lock lock(mutex_);
    if (!job.has_thread_) ensure_running();
  }
  return job.done;
}

bool CompileQueue::wait_for(const std::shared_ptr<CompileJob>& job, std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  job->is_on_hold = false;
  if (!std::exchange(job->is_queued_, true)) jobs_.emplace_back(job);
  if (!job->done && !std::exchange(job->has_thread_, true)) {
    try {
      start_background_thread("jitscope-build", [this, wanted = std::weak_ptr(job)] {
        std::unique_lock own(mutex_);
        work_on(wanted.lock(), own);
      });
    } catch (const std::system_error&) {
      work_on(job, lock);
    }
  }
  if (!changed_.wait_for(lock, patience, [&] { return job->done.load(); })) give_up_if_overdue(*job);
  return job->done;
}

void CompileQueue::ensure_running() {
  if (running_ || shut_down_ || jobs_.empty()) return;
  try {
    start_background_thread("jitscope-build", [this] { serve(); });
    running_ = true;
  } catch (const std::system_error&) {
    return;  // Calls stay eager, and the next one tries again.
  }
}

void CompileQueue::serve() {
  const auto waits = [](const std::weak_ptr<CompileJob>& queued) {
    const std::shared_ptr<CompileJob> job = queued.lock();
    return job && !job->has_thread_ && !job->is_on_hold;
  };
  std::unique_lock lock(mutex_);
  while (!shut_down_) {
    const auto next = std::ranges::find_if(jobs_, waits);
    if (next == jobs_.end()) break;
    work_on(next->lock(), lock);
  }
  running_ = false;
}

void CompileQueue::work_on(std::shared_ptr<CompileJob> job, std::unique_lock<std::mutex>& lock) {
  if (!job) return;
  CompileJob::Start start{.wall_ns = now_ns()};
  pthread_getcpuclockid(pthread_self(), &start.clock);
  start.clock_ns = read_ns(start.clock);
  job->start_ = start;
  job->has_thread_ = true;
  const std::shared_ptr<const Graph> graph = job->graph;
  const Target target = job->target;
  const std::weak_ptr<CompileJob> wanted = std::exchange(job, nullptr);
  ++jobs_in_progress_;
  lock.unlock();
  CompileResult result = compile(*graph, target, [&] {
    const std::scoped_lock own(mutex_);
    const std::shared_ptr<CompileJob> held = wanted.lock();
    if (held) give_up_if_overdue(*held);
    if (!held || held->done) throw Unsupported(Why::compile_unwanted);
  });
  lock.lock();
  --jobs_in_progress_;
  job = wanted.lock();
  if (job && !job->done) finish(*job, std::move(result));
  changed_.notify_all();
}

void CompileQueue::give_up_if_overdue(CompileJob& job) {
  if (job.done || !job.start_ || read_ns(job.start_->clock) - job.start_->clock_ns <= job.allowed_ns) return;
  finish(job, {.error = Reason(Why::compile_overdue, std::llround(to_seconds(job.allowed_ns))),
               .duration_ns = now_ns() - job.start_->wall_ns,
               .start_ns = job.start_->wall_ns});
}

void CompileQueue::finish(CompileJob& job, CompileResult result) {
  job.result = std::move(result);
  job.done = true;
  std::erase_if(jobs_, [&](const std::weak_ptr<CompileJob>& queued) {
    return queued.expired() || queued.lock().get() == &job;
  });
  changed_.notify_all();
}

void CompileQueue::shut_down() {
  constexpr std::chrono::milliseconds a_moment{100};
  std::unique_lock lock(mutex_);
  shut_down_ = true;
  changed_.wait_for(lock, a_moment, [&] { return jobs_in_progress_ == 0; });
  guard_compiles_against_exit();
}

}  // namespace jitscope
