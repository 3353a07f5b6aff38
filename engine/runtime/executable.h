#pragma once

#include <atomic>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/devices/interface/backend.h"
#include "engine/devices/interface/target.h"
#include "engine/graph/graph.h"
#include "engine/kernel/schedule.h"
#include "engine/runtime/arena.h"
#include "engine/runtime/host/sharing_trial.h"
#include "engine/runtime/kernel_tuner.h"
#include "engine/runtime/second_compile.h"

namespace jitscope {

class DevicePlan;

/// A compiled graph. Threads may run it at once, each through its own Run or DeviceRun; it never touches
/// Python.
class Executable : public std::enable_shared_from_this<Executable> {
 public:
  /// Runs the passes and generates code. Throws Unsupported if it cannot.
  Executable(Graph graph, Target target, const Checkpoint& checkpoint);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] size_t code_bytes() const;
  /// Null if it is for the CPU.
  [[nodiscard]] const DevicePlan* device_plan() const { return device_plan_.get(); }
  /// If the CPU stands in for the device that was asked for, why.
  [[nodiscard]] const Reason& device_refusal() const { return device_refusal_; }
  /// What its compile spent loading the code generator, or waiting for another compile.
  [[nodiscard]] int64_t setup_ns() const { return setup_ns_; }
  /// Every task, for people.
  [[nodiscard]] std::string describe() const;
  /// Of one of its schedule's. Empty if that only keeps books.
  [[nodiscard]] std::string describe(const Task& task) const;
  /// Empty if it has none.
  [[nodiscard]] std::string describe_control() const;
  /// Null if it is for another device, or there is nothing to compute.
  [[nodiscard]] const Program* cpu_program() const {
    const Program* better = second_compile_.program();
    return better == nullptr ? fast_.get() : better;
  }
  /// By task. Null for one that is never tuned.
  [[nodiscard]] const std::vector<std::unique_ptr<KernelTuner>>& tuners() const { return tuners_; }
  /// It rises whenever one of those has more to report, or the control code has changed.
  [[nodiscard]] uint32_t tuning_news() const { return tuning_news_.load(std::memory_order_relaxed); }

 private:
  friend class Run;

  [[nodiscard]] std::string describe_work(const Task& task) const;
  void note_run(int64_t duration_ns) const;
  void compile_for_device(const Graph& graph);
  void compile_for_cpu(const Graph& graph, const Checkpoint& checkpoint);
  /// Of that kernel alone, compiled when it first raises a watched flag.
  [[nodiscard]] const Program& checked_program(size_t kernel) const;

  std::vector<Site> sites_;
  Schedule schedule_;
  ArenaPlan arena_;
  std::set<uint32_t> invariant_tasks_;
  bool has_control_code_ = false;
  Target target_;
  std::unique_ptr<DevicePlan> device_plan_;
  Reason device_refusal_;
  int64_t setup_ns_ = 0;
  /// Null if there is nothing to compute.
  std::unique_ptr<Program> fast_;
  mutable std::vector<std::atomic<Program*>> checked_;
  mutable SharingTrial sharing_;
  mutable SecondCompile second_compile_;
  mutable std::atomic<uint32_t> tuning_news_ = 0;
  std::vector<std::unique_ptr<KernelTuner>> tuners_;
};

/// What a task that is one statement does, for people.
std::string_view name_of(const Statement& statement);

}  // namespace jitscope
