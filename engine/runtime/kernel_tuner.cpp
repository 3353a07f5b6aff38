#include "engine/runtime/kernel_tuner.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/activity.h"
#include "engine/core/clock.h"
#include "engine/core/hardware.h"
#include "engine/core/hash.h"
#include "engine/kernel/freedom.h"
#include "engine/runtime/compile_activity.h"
#include "engine/runtime/compile_gate.h"
#include "engine/runtime/kept_schedules.h"

namespace jitscope {
namespace {

/// A guess at the first compile, until one has been timed.
constexpr double ns_per_compile = 1.5e6;
constexpr double ns_per_register = 0.1e6;

bool all_allow(std::span<const Kernel> kernels, const KernelSchedule& schedule) {
  return std::ranges::all_of(kernels, [&](const Kernel& kernel) { return allows(kernel, schedule); });
}

}  // namespace

bool KernelTuner::may_be_long(std::span<const Kernel> kernels) {
  double estimated_ns = 0;
  for (const Kernel& kernel : kernels) {
    for (const auto& [items, ns_each] : kernel.work) {
      estimated_ns += items.is_constant() ? static_cast<double>(items.value()) * ns_each : least_ns;
    }
  }
  return estimated_ns >= least_ns;
}

KernelTuner::KernelTuner(std::span<Kernel> kernels, const std::vector<Site>& sites,
                         std::atomic<uint32_t>& news)
    : kernels_(kernels), news_(news) {
  Hash hash;
  hash.add(describe_hardware());
  for (const Kernel& kernel : kernels) hash.add(to_string(kernel, sites));
  digest_ = fmt::format("{:016x}", hash.value());
  const std::optional<KernelSchedule> kept = kept_schedules::find(digest_);
  version_ = &versions_.emplace_back(kept && all_allow(kernels, *kept) ? *kept : KernelSchedule{});
  for (Kernel& kernel : kernels) kernel.schedule = version().schedule;
  is_on_trial_ = !kept;
  if (kept) ++news_;
}

void KernelTuner::start(const Program& program, size_t first, const Backend& backend) {
  own_program_ = &program;
  first_ = first;
  if (!is_on_trial()) return;
  double compile_ns = 0;
  for (const Kernel& kernel : kernels_) compile_ns += ns_per_compile + ns_per_register * kernel.registers;
  trial_.emplace(backend.other_vector_bits(), compile_ns,
                 [this](const KernelSchedule& schedule) { return all_allow(kernels_, schedule); });
}

std::string KernelTuner::machine_code_of(const Version& version) const {
  std::string code;
  for (size_t each = 0; each < kernels_.size(); ++each) {
    code += version.program ? version.program->machine_code(each) : own_program_->machine_code(first_ + each);
  }
  return code;
}

void KernelTuner::try_schedule(const KernelSchedule& schedule) {
  const Version& best = versions_[trial_->best()];
  const int64_t start_ns = now_ns();
  Version challenger{schedule, best.program};
  bool is_new = schedule.chunk != best.schedule.chunk;
  if (!is_new) {
    std::vector<Kernel> kernels(kernels_.begin(), kernels_.end());
    for (Kernel& kernel : kernels) kernel.schedule = schedule;
    try {
      const ActivityScope waiting(Activity::compile_wait);
      const CompileActivity::Running running;
      const CpuCompile inside;
      challenger.program = inside.backend().compile_kernels(kernels, Variant::fast);
      is_new = machine_code_of(challenger) != machine_code_of(best);
    } catch (const std::exception&) {
      is_new = false;  // The best so far still serves.
    }
  }
  const auto compile_ns = static_cast<double>(now_ns() - start_ns);
  if (!is_new) return trial_->skip(compile_ns);
  versions_.push_back(std::move(challenger));
  trial_->begin(schedule, compile_ns);
}

void KernelTuner::note(const Version& used, double estimated_ns, int64_t measured_ns) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || trial_->is_over() || &used != &versions_[trial_->turn()]) return;
  const bool had_verdict = trial_->tried().back().ratio.has_value();
  trial_->note_launch(estimated_ns, static_cast<double>(measured_ns));
  if (!had_verdict && trial_->tried().back().ratio) ++news_;
  if (const std::optional<KernelSchedule> schedule = trial_->next()) try_schedule(*schedule);
  version_.store(&versions_[trial_->turn()], std::memory_order_release);
  if (!trial_->is_over()) return;
  is_on_trial_ = false;
  if (trial_->tried().size() == 1) return;
  kept_schedules::keep(digest_, version().schedule);
  ++news_;
}

std::optional<KernelTuner::Report> KernelTuner::report() const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  if (!trial_) {
    return Report{digest_, {{.schedule = version().schedule, .is_kept = true}}, machine_code_of(version())};
  }
  std::vector<TriedSchedule> tried = trial_->tried();
  if (!tried.back().ratio) tried.pop_back();
  if (tried.size() == 1) return std::nullopt;
  return Report{digest_, std::move(tried), machine_code_of(versions_[trial_->best()])};
}

}  // namespace jitscope
