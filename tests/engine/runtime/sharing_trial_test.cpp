#include "engine/runtime/host/sharing_trial.h"

#include <gtest/gtest.h>

namespace jitscope {
namespace {

/// How many of 10,000 launches were shared.
int shared_launches(SharingTrial& trial, int64_t alone_ns, int64_t shared_ns) {
  int shared = 0;
  for (int launch = 0; launch < 10'000; ++launch) {
    shared += trial.shares() ? 1 : 0;
    trial.note(50'000, trial.shares() ? shared_ns : alone_ns);
  }
  return shared;
}

TEST(SharingTrial, TheQuickerWayGetsNearlyAllLaunches) {
  SharingTrial gains;
  EXPECT_GT(shared_launches(gains, 50'000, 30'000), 9700);
  SharingTrial loses;
  EXPECT_LT(shared_launches(loses, 50'000, 70'000), 300);
}

TEST(SharingTrial, ALoserThatGotQuickerIsNoticed) {
  SharingTrial trial;
  shared_launches(trial, 50'000, 70'000);
  EXPECT_GT(shared_launches(trial, 50'000, 30'000), 5000);
}

}  // namespace
}  // namespace jitscope
