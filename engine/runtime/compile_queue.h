#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/core/contention.h"
#include "engine/runtime/compile_activity.h"
#include "engine/runtime/executable.h"

namespace jitscope {

struct CompileResult {
  /// Null if the compile failed, and `error` says why.
  std::shared_ptr<const Executable> executable;
  Reason error;
  int64_t duration_ns = 0;
  /// The part spent loading the code generator, or waiting for it.
  int64_t setup_ns = 0;
  int64_t start_ns = 0;
  Contention contention = Contention::unknown;
};

/// One that nobody holds any more is skipped, or stops at its next kernel.
struct CompileJob {
  CompileJob(std::shared_ptr<const Graph> to_compile, Target to_run_on);

  std::shared_ptr<const Graph> graph;
  Target target;
  /// The processor time after which it is given up.
  int64_t allowed_ns;
  /// May be read once `done` is set.
  CompileResult result;
  std::atomic<bool> done = false;
  /// The background does not start it meanwhile. See CompileQueue::resume.
  std::atomic<bool> is_on_hold = false;

 private:
  friend class CompileQueue;

  struct Start {
    int64_t wall_ns = 0;
    /// Of the thread that works on it.
    clockid_t clock = 0;
    int64_t clock_ns = 0;
  };

  bool is_queued_ = false;
  bool has_thread_ = false;
  std::optional<Start> start_;
};

/// Compiles on threads of its own, which exist only while there is work. So a wait can always be ended.
class CompileQueue {
 public:
  static CompileQueue& shared();

  /// In turn, in the background.
  std::shared_ptr<CompileJob> submit(std::shared_ptr<const Graph> graph, Target target);
  /// Ends its hold.
  void resume(CompileJob& job);
  /// Also restarts the thread that a fork left behind.
  bool is_done(const CompileJob& job);
  /// Starts the job out of turn, whether or not it was submitted, and gives whether it is done in that time.
  bool wait_for(const std::shared_ptr<CompileJob>& job, std::chrono::milliseconds patience);
  /// Starts no other job in the background, and gives those in progress a moment to reach the disk cache.
  void shut_down();

 private:
  CompileQueue() = default;
  void ensure_running();
  void serve();
  void work_on(std::shared_ptr<CompileJob> job, std::unique_lock<std::mutex>& lock);
  void give_up_if_overdue(CompileJob& job);
  void finish(CompileJob& job, CompileResult result);
  void forget_threads();

  std::mutex mutex_;
  std::condition_variable changed_;
  /// Those in progress stay, so that a forked child redoes them.
  std::deque<std::weak_ptr<CompileJob>> jobs_;
  int jobs_in_progress_ = 0;
  std::atomic<bool> running_ = false;
  bool shut_down_ = false;
};

}  // namespace jitscope
