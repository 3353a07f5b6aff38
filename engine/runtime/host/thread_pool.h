#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>

namespace jitscope {

/// Starts a thread that takes no signals, so that they reach the program's own threads.
void start_background_thread(const char* name, std::function<void()> body);

/// Shares numbered tasks between the caller and workers. Workers start at first need, again after a fork.
class ThreadPool {
 public:
  /// Must not throw. `worker` is below `threads`, and no two tasks run under one number at a time.
  using Task = std::function<void(int64_t task, int worker)>;

  static ThreadPool& shared();

  /// Returns when every task has run. The caller does them all if another caller has the pool.
  void run(int64_t tasks, int threads, const Task& task);

 private:
  struct Job;

  ThreadPool() = default;
  void grow_to(int workers);
  [[noreturn]] void serve(int worker);

  std::mutex in_use_;
  int workers_ = 0;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<uint32_t> jobs_posted_ = 0;
  std::atomic<int> workers_inside_ = 0;
};

}  // namespace jitscope
