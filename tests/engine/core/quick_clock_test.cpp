#include "engine/core/quick_clock.h"

#include <gtest/gtest.h>

#include "engine/core/clock.h"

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

TEST(QuickClock, FollowsTheSystemsAndNeverRunsBackwards) {
  constexpr int64_t slack_ns = 5000;
  QuickClock clock;
  int64_t last_ns = 0;
  for (const int64_t end_ns = now_ns() + 30 * period; last_ns < end_ns;) {
    const int64_t before_ns = now_ns();
    const int64_t time_ns = clock.now_ns();
    ASSERT_GE(time_ns, std::max(last_ns, before_ns - slack_ns));
    ASSERT_LE(time_ns, now_ns() + slack_ns);
    last_ns = time_ns;
  }
}

}  // namespace
}  // namespace jitscope
