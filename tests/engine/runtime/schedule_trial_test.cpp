#include "engine/runtime/host/schedule_trial.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace jitscope {
namespace {

constexpr double compile_ns = 3e6;

struct Outcome {
  KernelSchedule kept;
  double launches_ns = 0;
  double compiles_ns = 0;
};

/// Launches a kernel until the trial is over, or has taken `most_ns`.
Outcome run(ScheduleTrial& trial, const std::function<double(const KernelSchedule&)>& time_of,
            double most_ns = 1e12) {
  Outcome outcome;
  while (!trial.is_over() && outcome.launches_ns < most_ns) {
    const double taken_ns = time_of(trial.tried()[trial.turn()].schedule);
    outcome.launches_ns += taken_ns;
    trial.note_launch(1, taken_ns);
    if (const std::optional<KernelSchedule> next = trial.next()) {
      outcome.compiles_ns += compile_ns;
      trial.begin(*next, compile_ns);
    }
  }
  outcome.kept = trial.tried()[trial.best()].schedule;
  return outcome;
}

bool always(const KernelSchedule& /*schedule*/) { return true; }

TEST(ScheduleTrial, GainsAddUp) {
  ScheduleTrial trial(256, compile_ns, always);
  const Outcome outcome = run(trial, [](const KernelSchedule& each) {
    return 1e5 * (each.unrolling == 2 ? 0.8 : 1) * (each.vector_bits == 256 ? 2 : 1) *
           (each.chunk == KernelSchedule::Chunk::smaller ? 0.5 : 1);
  });
  EXPECT_EQ(outcome.kept, (KernelSchedule{0, 2, KernelSchedule::Chunk::smaller}));
  EXPECT_EQ(std::ranges::count(trial.tried(), true, &TriedSchedule::is_kept), 1);
  EXPECT_NEAR(trial.tried()[trial.best()].ratio.value(), 0.4, 1e-9);
  EXPECT_LE(outcome.compiles_ns, ScheduleTrial::budget * outcome.launches_ns);
}

TEST(ScheduleTrial, AKernelThatIsNotHotCompilesNothing) {
  ScheduleTrial trial(256, compile_ns, always);
  EXPECT_EQ(run(trial, [](const KernelSchedule&) { return 1e5; }, 1e8).compiles_ns, 0);
}

TEST(ScheduleTrial, NoiseCrownsNoEqual) {
  std::mt19937 dice(1);
  ScheduleTrial trial(256, compile_ns, always);
  const auto noisy = [&](const KernelSchedule&) { return std::uniform_real_distribution(1e5, 2e5)(dice); };
  EXPECT_EQ(run(trial, noisy).kept, KernelSchedule{});
  EXPECT_EQ(trial.tried().size(), 6U);
}

TEST(ScheduleTrial, WhatWouldChangeBitsIsNeverTried) {
  ScheduleTrial trial(0, compile_ns, [](const KernelSchedule& each) { return each.unrolling == 1; });
  run(trial, [](const KernelSchedule& each) { return 1e5 / each.unrolling; });
  EXPECT_EQ(trial.tried().size(), 3U);
  for (const TriedSchedule& each : trial.tried()) EXPECT_EQ(each.schedule.unrolling, 1);
}

}  // namespace
}  // namespace jitscope
