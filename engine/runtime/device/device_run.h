#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/device/device_plan.h"
#include "engine/runtime/device/kernel_clock.h"
#include "engine/runtime/device/mirror.h"
#include "engine/runtime/host/task_times.h"

namespace jitscope {

/// A statement that the host computed, because the device would not.
struct HostStep {
  SiteId site = 0;
  Reason reason;
};

/// One run of a plan. The host computes the scalars and takes the branches; the launches between two points
/// where it must wait are queued together, as one replay where they have come before.
class DeviceRun {
 public:
  /// `times` is null, or has room for each task. `counters` has room for each Block::counter.
  DeviceRun(const DevicePlan& plan, Caller& caller, TaskTimes* times, int64_t* counters);

  [[nodiscard]] Accelerator& accelerator() const { return accelerator_; }
  /// For an input that `is_passed_by_value`.
  void bind_number(BufferId buffer, const char* item);
  /// For any other, whose first item is at `data` on the host. The mirror must outlive the run.
  void bind_array(BufferId buffer, Mirror& mirror, const char* data);

  /// Its work may still be queued. Throws DeviceError and std::bad_alloc.
  ExitId to_exit();

  /// Afterwards `memory` has its contents.
  void fetch(BufferId buffer);
  [[nodiscard]] char* const* memory() const { return host_.data(); }
  /// Of one of the graph's own arrays, after the exit. `place` becomes its side on the host.
  Mirror take(BufferId buffer, char* place, size_t bytes);
  [[nodiscard]] bool has_written(BufferId input) const { return cells_[input].is_written; }
  /// Each site once.
  [[nodiscard]] const std::vector<HostStep>& host_steps() const { return host_steps_; }

 private:
  using Action = DevicePlan::Action;
  struct alignas(16) Item {
    std::array<uint64_t, 2> words;
  };
  struct Cell {
    Mirror* mirror = nullptr;
    int64_t origin = 0;
    bool is_written = false;
  };

  std::optional<ExitId> run_block(BlockId id);
  bool truth_of(ValueId scalar);
  void jump(const Jump& jump);
  void reserve(BufferId buffer, size_t bytes);
  Mirror& own_mirror(BufferId buffer);
  void run_on_host(const Action& action, const Reason& reason);
  void place(BufferId buffer);
  void release_after(const Action& action);
  void flush();
  void launch_pending();
  [[nodiscard]] ReplayCache::Key key_of_pending() const;
  bool launch(const Action& action, const TaskMemory& memory);
  void note_launched(const Action& action);
  template <class Queue>
  void queue(int64_t* task_ns, const Queue& work);

  const DevicePlan& plan_;
  const Schedule& schedule_;
  Accelerator& accelerator_;
  Caller& caller_;
  TaskTimes* times_;
  int64_t* counters_;
  /// All by buffer.
  std::vector<Item> items_;
  std::vector<char*> host_;
  std::vector<Placement> placements_;
  std::vector<Cell> cells_;
  /// Never grown beyond its first capacity.
  std::vector<Mirror> mirrors_;
  /// Free for later launches of this run. They stay out of the pool, since earlier ones may not be queued
  /// yet.
  std::vector<DeviceBlock> spare_;
  std::vector<const Action*> pending_;
  std::optional<KernelClock> clock_;
  std::vector<HostStep> host_steps_;
};

}  // namespace jitscope
