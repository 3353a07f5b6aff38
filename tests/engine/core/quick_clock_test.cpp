#include "engine/core/quick_clock.h"

#include <gtest/gtest.h>

namespace jitscope {
namespace {

constexpr int64_t period = TickScale::period_ns;

/// Three ticks a nanosecond, last looked at after 12 periods.
TickScale steady_scale() {
  TickScale scale;
  for (const int64_t periods : {10, 11, 12}) scale.look(777'000'000 + 3 * periods * period, periods * period);
  return scale;
}

TEST(TickScale, CoversOnePeriodAfterItsLastLook) {
  const TickScale scale = steady_scale();
  const uint64_t last = 777'000'000 + 36 * period;
  EXPECT_NEAR(scale.to_ns(last + 2 * period), 12.0 * period + 2.0 * period / 3, 1);
  EXPECT_TRUE(scale.covers(last + 2 * period));
  EXPECT_FALSE(scale.covers(last + 4 * period));
  EXPECT_FALSE(scale.covers(last - 1));
}

TEST(TickScale, DistrustsACounterThatJumpedOrWasReset) {
  for (const uint64_t ticks : {uint64_t{5}, uint64_t{1} << 40}) {
    TickScale scale = steady_scale();
    scale.look(ticks, 13 * period);
    EXPECT_FALSE(scale.covers(ticks));
    scale.look(ticks + 3 * period, 14 * period);
    EXPECT_FALSE(scale.covers(ticks + 3 * period));
    scale.look(ticks + 6 * period, 15 * period);
    EXPECT_TRUE(scale.covers(ticks + 6 * period));
  }
}

/// Time passes only when the test says so. The counter makes three ticks a nanosecond.
struct ScriptedClocks {
  static inline int64_t time_ns = 0;
  static inline uint64_t jump_ticks = 0;
  static inline int64_t reference_reads = 0;

  static int64_t reference_ns() {
    ++reference_reads;
    return time_ns;
  }
  static bool is_counter_trusted() { return true; }
  static uint64_t counter() { return 3 * time_ns + jump_ticks; }
};

TEST(QuickClock, FollowsItsReferenceAndSeldomAsksIt) {
  ScriptedClocks::reference_reads = 0;
  QuickClock<ScriptedClocks> clock;
  constexpr int64_t reads = 100'000;
  for (int64_t read = 0; read < reads; ++read) {
    ScriptedClocks::time_ns += 1000;
    ASSERT_NEAR(clock.now_ns(), ScriptedClocks::time_ns, 1);
  }
  EXPECT_LT(ScriptedClocks::reference_reads, reads / 20);
}

TEST(QuickClock, NeverRunsBackwardsAndRecoversFromAJumpOfTheCounter) {
  QuickClock<ScriptedClocks> clock;
  int64_t last_ns = 0;
  for (int read = 0; read < 30'000; ++read) {
    ScriptedClocks::time_ns += 1000;
    if (read == 10'250) ScriptedClocks::jump_ticks += period;
    const int64_t time_ns = clock.now_ns();
    ASSERT_GE(time_ns, last_ns);
    last_ns = time_ns;
  }
  EXPECT_NEAR(last_ns, ScriptedClocks::time_ns, 1);
}

}  // namespace
}  // namespace jitscope
