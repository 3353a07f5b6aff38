#pragma once

#include <memory>
#include <optional>

#include "engine/python/execution/captured.h"
#include "engine/runtime/compile_queue.h"

namespace jitscope::python {

/// A capture on its way to code: its guards, its graph, its compile job, and then its executable. The
/// interpreter lock protects it.
class CompiledGraph {
 public:
  enum class Fusion : uint8_t { all, within_ops };
  /// What a wait does when a signal comes. Either way the job goes on, for the next call.
  enum class AtSignal : uint8_t {
    run_handlers,  ///< And throws what they raise.
    stop_waiting,
  };

  struct Compiled {
    CompileResult result;
    int64_t waited_ns = 0;
  };

  /// A `capture` with no graph gave up, and its guards recognise the calls that Python must run.
  CompiledGraph(Guards its_guards, CapturedGraph capture, Fusion fusion = Fusion::all);

  std::shared_ptr<const Guards> guards;
  CapturedGraph captured;

  [[nodiscard]] bool fits(Slots& slots) const { return !first_failure(guards->checks, slots); }
  [[nodiscard]] bool is_fused() const { return fusion_ == Fusion::all; }
  /// Whether it has a graph, and no compile of it has been collected.
  [[nodiscard]] bool is_pending() const { return is_pending_; }
  [[nodiscard]] bool has_job() const { return job_ != nullptr; }
  [[nodiscard]] bool is_job_done() const { return job_ && CompileQueue::shared().is_done(*job_); }
  /// Null while it is pending, and if it has failed.
  [[nodiscard]] const Executable* executable() const { return executable_.get(); }

  void compile_in_background();
  /// A compile that has yet to start does not, until `resume_compile`.
  void hold_compile() {
    if (job_) job_->is_on_hold = true;
  }
  void resume_compile() {
    if (job_ && job_->is_on_hold) CompileQueue::shared().resume(*job_);
  }
  /// Other threads run meanwhile. False if it stopped for a signal.
  bool wait_for_compile(AtSignal at_signal);
  /// Takes the result of a job that is done. Nothing if another thread has done so.
  std::optional<Compiled> collect();
  /// Waits and collects, for a graph that no other thread has. Gives the reason if it fails.
  Reason compile_now();

  /// It must have an executable, and the slots must have just passed its guards.
  CapturedGraph::Outcome run(Slots& slots, int threads, TaskTimes* times = nullptr) const {
    return captured.run(*executable_, *guards, slots, threads, times);
  }

 private:
  [[nodiscard]] Target target() const { return {captured.device, !is_fused()}; }

  Fusion fusion_;
  bool is_pending_;
  std::shared_ptr<CompileJob> job_;
  int64_t waited_ns_ = 0;
  std::shared_ptr<const Executable> executable_;
};

}  // namespace jitscope::python
