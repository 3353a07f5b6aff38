#include "engine/runtime/host/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/core/clock.h"
#include "engine/core/fork.h"

namespace jitscope {
namespace {

/// Long enough to catch a graph's next kernel; short enough to leave the core to BLAS or a window.
constexpr int64_t spin_ns = 100'000;

constexpr int half_bits = 32;
constexpr uint64_t low_half = (uint64_t{1} << half_bits) - 1;

std::atomic<ThreadPool*> shared_pool = nullptr;

/// For about a microsecond, which is less than the system takes to yield and come back.
template <class Condition>
bool spin_until(const Condition& condition) {
  constexpr int looks = 64;
  for (int look = 0; look < looks; ++look) {
    if (condition()) return true;
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
  return false;
}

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
  std::span<Stretch> stretches;
  /// So that the numbers of tasks fit in half a word.
  int64_t tasks_per_step;
  int64_t tasks;

  void work(int worker) const {
    for (size_t turn = 0; turn < stretches.size(); ++turn) {
      std::atomic<uint64_t>& ends = stretches[(worker + turn) % stretches.size()].ends;
      for (uint64_t seen = ends; (seen & low_half) < seen >> half_bits;) {
        const uint64_t left = turn == 0 ? seen + 1 : seen - (low_half + 1);
        if (!ends.compare_exchange_weak(seen, left)) continue;
        const auto first =
            static_cast<int64_t>(turn == 0 ? seen & low_half : left >> half_bits) * tasks_per_step;
        for (int64_t each = first; each < std::min(first + tasks_per_step, tasks); ++each) task(each, worker);
        seen = left;
      }
    }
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
  const std::unique_lock lock(in_use_, std::try_to_lock);
  if (!lock) {
    for (int64_t each = 0; each < tasks; ++each) task(each, 0);
    return;
  }
  const auto takers = static_cast<size_t>(std::clamp<int64_t>(tasks, 1, threads));
  grow_to(static_cast<int>(takers) - 1);
  if (stretches_.size() < takers) stretches_ = std::vector<Stretch>(takers);
  const Job job{task, std::span(stretches_).first(takers), (tasks >> (half_bits - 1)) + 1, tasks};
  const auto steps = static_cast<uint64_t>((tasks + job.tasks_per_step - 1) / job.tasks_per_step);
  for (size_t each = 0; each < takers; ++each) {
    stretches_[each].ends.store(((each + 1) * steps / takers) << half_bits | each * steps / takers,
                                std::memory_order_relaxed);
  }
  job_ = &job;
  ++jobs_posted_;
  jobs_posted_.notify_all();
  job.work(0);
  // A worker that wakes late finds no job, and nobody waits for it.
  job_ = nullptr;
  while (!spin_until([&] { return workers_inside_ == 0; })) std::this_thread::yield();
}

void ThreadPool::serve(int worker) {
  for (;;) {
    const uint32_t seen = jobs_posted_;
    ++workers_inside_;
    const Job* job = job_;
    if (job != nullptr && worker < std::ssize(job->stretches)) job->work(worker);
    --workers_inside_;

    const int64_t sleep_at = now_ns() + spin_ns;
    while (!spin_until([&] { return jobs_posted_ != seen; }) && now_ns() < sleep_at) {
      std::this_thread::yield();
    }
    jobs_posted_.wait(seen);
  }
}

}  // namespace jitscope
