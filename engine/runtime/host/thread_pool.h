#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <vector>

namespace jitscope {

/// Starts a thread that takes no signals, so that they reach the program's own threads.
void start_background_thread(const char* name, std::function<void()> body);

/// Shares numbered tasks between the caller and workers. Workers start at first need, again after a fork.
///
/// Each thread starts on a stretch of its own, so it meets the same items in one kernel after the other, and
/// finds them in its cache. When that is done, it takes from the ends of the others'.
class ThreadPool {
 public:
  /// Must not throw. `worker` is below `threads`, and no two tasks run under one number at a time.
  using Task = std::function<void(int64_t task, int worker)>;

  static ThreadPool& shared();

  /// Returns when every task has run. The caller does them all if another caller has the pool.
  void run(int64_t tasks, int threads, const Task& task);

 private:
  struct Job;
  /// The first task that is left in the low half, and the end in the high one.
  struct alignas(64) Stretch {
    std::atomic<uint64_t> ends = 0;
  };

  ThreadPool() = default;
  void grow_to(int workers);
  [[noreturn]] void serve(int worker);

  std::mutex in_use_;
  int workers_ = 0;
  std::vector<Stretch> stretches_;
  std::atomic<const Job*> job_ = nullptr;
  std::atomic<uint32_t> jobs_posted_ = 0;
  std::atomic<int> workers_inside_ = 0;
};

}  // namespace jitscope
