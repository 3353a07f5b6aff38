#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "engine/devices/interface/backend.h"
#include "engine/runtime/host/schedule_trial.h"

namespace jitscope {

/// The code of one task, which is a kernel or a pair, under each schedule that it tries. Any thread may use
/// it.
class KernelTuner {
 public:
  /// A shorter launch is too brief to time, and may not even pass through the runtime.
  static constexpr double least_ns = 4000;

  struct Version {
    KernelSchedule schedule;
    /// Of the task's kernels alone. Null for the first version, which is the executable's own.
    std::shared_ptr<const Program> program;
  };

  /// Whether a launch of them may take `least_ns`.
  static bool may_be_long(std::span<const Kernel> kernels);

  /// Gives the kernels the schedule that was kept for them, if there is one. They must outlive it. `news`
  /// rises whenever `report` has more to say.
  KernelTuner(std::span<Kernel> kernels, const std::vector<Site>& sites, std::atomic<uint32_t>& news);

  /// Once the kernels have been compiled. They start at `first` in that program.
  void start(const Program& program, size_t first, const Backend& backend);

  [[nodiscard]] const Version& version() const { return *version_.load(std::memory_order_acquire); }
  [[nodiscard]] bool is_on_trial() const { return is_on_trial_.load(std::memory_order_relaxed); }
  /// After a launch that was on trial. It may compile.
  void note(const Version& used, double estimated_ns, int64_t measured_ns);

  struct Report {
    std::string digest;
    std::vector<TriedSchedule> tried;
    /// Of the best so far.
    std::string machine_code;
  };
  /// Nothing while another thread is in `note`.
  [[nodiscard]] std::optional<Report> report() const;

 private:
  void try_schedule(const KernelSchedule& schedule);
  [[nodiscard]] std::string machine_code_of(const Version& version) const;

  std::span<const Kernel> kernels_;
  std::atomic<uint32_t>& news_;
  std::string digest_;
  const Program* own_program_ = nullptr;
  size_t first_ = 0;
  std::atomic<const Version*> version_ = nullptr;
  std::atomic<bool> is_on_trial_ = false;
  /// For all that follows. Nobody waits for it, so a fork may find it taken.
  mutable std::mutex mutex_;
  /// By position in the trial. Losers stay, since another thread may be running one.
  std::deque<Version> versions_;
  /// None if a schedule had been kept.
  std::optional<ScheduleTrial> trial_;
};

}  // namespace jitscope
