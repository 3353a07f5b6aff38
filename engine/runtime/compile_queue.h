#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "engine/core/room.h"
#include "engine/runtime/compile_activity.h"
#include "engine/runtime/executable.h"

namespace jitscope {

struct CompileResult {
  /// Null if the compile failed, and `error` says why.
  std::shared_ptr<const Executable> executable;
  std::string error;
  int64_t duration_ns = 0;
  /// The part spent loading the code generator, or waiting for it.
  int64_t setup_ns = 0;
  int64_t start_ns = 0;
  Room room = Room::unknown;
};

CompileResult compile(const Graph& graph, Target target);

struct CompileJob {
  std::shared_ptr<const Graph> graph;
  Target target;
  /// May be read once `done` is set.
  CompileResult result;
  std::atomic<bool> done = false;
};

/// Compiles on a background thread, which exists only while there is work.
class CompileQueue {
 public:
  static CompileQueue& shared();

  /// A job that nobody holds any more is skipped.
  std::shared_ptr<CompileJob> submit(std::shared_ptr<const Graph> graph, Target target);
  /// Also restarts the thread that a fork left behind.
  bool is_done(const CompileJob& job);
  /// Waits for the job in progress, and starts no other: LLVM must be idle when the process exits.
  void shut_down();

 private:
  CompileQueue() = default;
  void ensure_running();
  void serve();

  std::mutex mutex_;
  /// The job in progress stays at the front, so that a forked child redoes it.
  std::deque<std::weak_ptr<CompileJob>> jobs_;
  std::atomic<bool> running_ = false;
  bool shut_down_ = false;
};

}  // namespace jitscope
