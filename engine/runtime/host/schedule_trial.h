#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/core/kernel_schedule.h"

namespace jitscope {

/// Decides which schedules a kernel tries, and which it keeps. It tries one change to the best so far at a
/// time, in turns with that, and only once the kernel has run long enough to pay for the compile.
class ScheduleTrial {
 public:
  /// A trial's compiles and slow launches take at most this share of the kernel's time.
  static constexpr double budget = 0.02;

  /// `other_vector_bits` is 0 if the processor has only one width worth trying.
  ScheduleTrial(int other_vector_bits, double compile_ns,
                std::function<bool(const KernelSchedule&)> is_allowed);

  [[nodiscard]] bool is_over() const { return is_over_; }
  /// The usual schedule first. The last is on trial while `has_challenger`.
  [[nodiscard]] const std::vector<TriedSchedule>& tried() const { return tried_; }
  [[nodiscard]] size_t best() const { return best_; }
  /// Which of `tried` the next launch is to use.
  [[nodiscard]] size_t turn() const;

  /// `work` is anything that a launch's time is in proportion to.
  void note_launch(double work, double measured_ns);
  /// The schedule to compile now, if any. `begin` or `skip` must follow.
  [[nodiscard]] std::optional<KernelSchedule> next();
  void begin(const KernelSchedule& challenger, double compile_ns);
  /// Its code is that of the best, or it has none.
  void skip(double compile_ns);

 private:
  void judge();

  std::function<bool(const KernelSchedule&)> is_allowed_;
  /// Those that are left, last first.
  std::vector<std::function<void(KernelSchedule&)>> changes_;
  std::vector<TriedSchedule> tried_{{.ratio = 1}};
  size_t best_ = 0;
  bool has_challenger_ = false;
  bool is_over_ = false;
  double spendable_ns_ = 0;
  double compile_ns_;
  /// Of this challenger's trial: each launch's time for its work, and their whole time.
  std::vector<double> rates_;
  double trial_ns_ = 0;
};

}  // namespace jitscope
