#include "engine/runtime/host/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/core/clock.h"
#include "engine/core/fork.h"

namespace jitscope {
namespace {

/// Long enough to catch a graph's next kernel; short enough to leave the core to BLAS or a window.
constexpr int64_t spin_ns = 100'000;

std::atomic<ThreadPool*> shared_pool = nullptr;

}  // namespace

void start_background_thread(const char* name, std::function<void()> body) {
  struct BlockedSignals {
    sigset_t before{};
    BlockedSignals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, &before);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const inherited_by_the_thread;
  std::thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    body();
  }).detach();
}

struct ThreadPool::Job {
  const Task& task;
  int64_t tasks;
  int threads;
  std::atomic<int64_t> next = 0;

  void work(int worker) {
    for (int64_t taken = next++; taken < tasks; taken = next++) task(taken, worker);
  }
};

ThreadPool& ThreadPool::shared() {
  // A forked child has none of the workers, so it leaves the old pool behind.
  [[maybe_unused]] static const bool created = [] {
    shared_pool = new ThreadPool;
    on_fork(ForkStage::thread_pool, {.in_child = [] { shared_pool = new ThreadPool; }});
    return true;
  }();
  return *shared_pool;
}

void ThreadPool::grow_to(int workers) {
  try {
    for (; workers_ < workers; ++workers_) {
      start_background_thread("jitscope-pool", [this, worker = workers_ + 1] { serve(worker); });
    }
  } catch (const std::system_error&) {
    return;  // The threads that exist do the work.
  }
}

void ThreadPool::run(int64_t tasks, int threads, const Task& task) {
  Job job{task, tasks, threads};
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (lock) {
    grow_to(static_cast<int>(std::min<int64_t>(threads, tasks)) - 1);
    job_ = &job;
    ++jobs_posted_;
    jobs_posted_.notify_all();
  }
  job.work(0);
  if (!lock) return;
  // A worker that wakes late finds no job, and nobody waits for it.
  job_ = nullptr;
  while (workers_inside_ != 0) std::this_thread::yield();
}

void ThreadPool::serve(int worker) {
  for (;;) {
    const uint32_t seen = jobs_posted_;
    ++workers_inside_;
    Job* job = job_;
    if (job != nullptr && worker < job->threads) job->work(worker);
    --workers_inside_;

    const int64_t sleep_at = now_ns() + spin_ns;
    while (jobs_posted_ == seen && now_ns() < sleep_at) std::this_thread::yield();
    jobs_posted_.wait(seen);
  }
}

}  // namespace jitscope
