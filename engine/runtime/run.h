#pragma once

#include <array>
#include <exception>
#include <mutex>
#include <vector>

#include "engine/core/activity.h"
#include "engine/core/memory_pool.h"
#include "engine/graph/routine.h"
#include "engine/runtime/executable.h"
#include "engine/runtime/host/caller.h"
#include "engine/runtime/host/task_times.h"
#include "engine/runtime/site_errors.h"

namespace jitscope {

struct RunOptions {
  int threads = 1;
  /// The errors worth tracing to their op.
  FloatFlags watched = 0;
  /// Null, or with room for each task.
  TaskTimes* times = nullptr;
  RoutineContext* context = nullptr;
  /// With room for each Block::counter.
  int64_t* counters = nullptr;
  /// Whether no other thread of the program could write to its arrays meanwhile.
  bool is_alone = false;
};

/// One run of an executable, and its memory.
class Run : private ControlCall {
 public:
  Run(const Executable& executable, RunOptions options, Caller& caller);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  /// Call it first. Throws std::bad_alloc.
  void allocate_arena();
  /// By root. The caller fills in the inputs and outputs, and finds an exit's values here afterwards.
  [[nodiscard]] char** memory() const { return buffers; }
  /// Throws std::bad_alloc if an array whose size it learns on the way does not fit.
  ExitId to_exit();
  [[nodiscard]] const std::vector<SiteError>& errors() const { return errors_.committed(); }

 private:
  /// A kernel of the schedule, and where a program has it.
  struct Code {
    size_t kernel;
    const Program& program;
    size_t position;
  };

  struct Sharing {
    int threads = 1;
    /// 0 unless the launch is timed for the SharingTrial.
    int64_t start_ns = 0;
  };

  static Run& of(ControlCall* call) { return *static_cast<Run*>(call); }
  static char* allocate(size_t bytes);
  int64_t do_tasks(uint32_t first, uint32_t end) noexcept;
  double do_task(uint32_t index);
  void count_work(uint32_t task) const;
  double call_routine(const HostCall& call);
  double launch_kernels(uint32_t task);
  void launch(const Code& code, double estimated_ns, KernelSchedule::Chunk chunk_size);
  void launch_pair(const Code& code, double estimated_ns, int64_t handoff_bytes);
  double multiply(const Statement& product);
  double launch_sparse(const Statement& statement);
  [[nodiscard]] double estimate(const Kernel& kernel) const;
  [[nodiscard]] size_t bytes_for_a_chunk(const Kernel& kernel, int64_t iterations) const;
  void run_chunk(const Code& code, int64_t extent, int64_t chunk_extent, int64_t chunk, char* own_memory,
                 char* handoff = nullptr) noexcept;
  void take_errors(size_t index, const KernelCall& call) noexcept;
  void prepare_control();
  void age_invariants();
  [[nodiscard]] Sharing plan_sharing(double estimated_ns, int64_t pieces) const;
  void note_sharing(const Sharing& sharing, double estimated_ns) const;
  void trace_errors(size_t index, const KernelCall& call, char* undo_copy) noexcept;
  void note(SiteId site, FloatFlags flags);
  void foresee(double estimated_ns);
  char* worker_memory(size_t bytes);

  const Executable& executable_;
  const Schedule& schedule_;
  RunOptions options_;
  Caller& caller_;
  ThreadActivity& activity_ = ThreadActivity::of_this_thread();
  std::array<char*, 256> few_buffers_;
  std::vector<char*> many_buffers_;
  alignas(MemoryPool::alignment) std::array<char, 12288> on_stack_;
  alignas(MemoryPool::alignment) std::array<char, short_scratch_bytes> short_scratch_;
  ErrorLog short_log_;
  size_t stack_bytes_used_ = 0;
  PooledBlock arena_;
  PooledBlock worker_block_;
  double estimated_ns_ = 0;
  int64_t polls_ = 0;
  int64_t epoch_start_ns_ = 0;
  bool has_declined_ = false;
  std::mutex mutex_;
  SiteErrors errors_;
  std::exception_ptr failure_;
};

}  // namespace jitscope
