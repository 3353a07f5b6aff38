#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/devices/backend.h"
#include "engine/graph/graph.h"
#include "engine/kernel/schedule.h"
#include "engine/runtime/arena.h"

namespace jitscope {

struct RunOptions {
  int threads = 1;
  /// The errors worth tracing to their op.
  FloatFlags watched = 0;
};

/// The watched errors that each site raised, in program order.
using SiteErrors = std::map<SiteId, FloatFlags>;

/// A compiled graph. Threads may run it at once; it never touches Python.
class Executable {
 public:
  /// Runs the passes and generates code for the CPU. Throws Unsupported if it cannot.
  explicit Executable(Graph graph);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  /// `buffers` has room for buffer_count() and starts with the data of the parameters, then of the results.
  /// Throws std::bad_alloc only before it has written anything.
  SiteErrors run(char** buffers, const RunOptions& options) const;

  [[nodiscard]] size_t buffer_count() const { return schedule_.buffers.size(); }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] size_t code_bytes() const { return fast_->code_bytes(); }
  /// Whether other threads should be let run meanwhile.
  [[nodiscard]] bool is_long_running() const { return long_running_; }
  /// Every step, for people.
  [[nodiscard]] std::string describe() const;

 private:
  class Run;

  /// Compiled when a kernel first raises a watched flag.
  [[nodiscard]] const Program& checked_program() const;

  std::vector<Site> sites_;
  Schedule schedule_;
  ArenaPlan arena_;
  /// A worker's memory is its scratch, then its undo copy.
  int64_t scratch_bytes_ = 0;
  int64_t worker_bytes_ = 0;
  bool long_running_ = false;
  std::unique_ptr<Program> fast_;
  mutable std::atomic<Program*> checked_ = nullptr;
};

/// Makes fork wait for a compile in progress. Call it before the first one can start on another thread.
void guard_compiles_against_fork();

/// Waits for a compile in progress on any thread, so that LLVM is idle when its statics are destroyed.
/// After it, only the calling thread may compile.
void stop_compiles();

}  // namespace jitscope
