#include "engine/records/tally.h"

#include <gtest/gtest.h>

#include "engine/records/event_log.h"

namespace jitscope {
namespace {

TEST(Tally, SidesAreTimedApartAndWithoutCompiling) {
  Tally tally;
  tally.add(Call{.duration_ns = 5000, .overhead_ns = 4000, .flags = Call::ran_graph});
  EXPECT_EQ(tally.stats().graph_seconds, 1e-6);
  EXPECT_EQ(tally.stats().eager_seconds, std::nullopt);
  EXPECT_EQ(tally.stats().total_seconds, 5e-6);
}

TEST(Tally, TheSpeedupNeverComparesOneSizeWithAnother) {
  Tally tally;
  tally.add(Call{.duration_ns = 10, .entry = 1});
  tally.add(Call{.duration_ns = 1000, .entry = 2, .flags = Call::ran_graph});
  EXPECT_EQ(tally.stats().speedup, std::nullopt);
  tally.add(Call{.duration_ns = 3000, .entry = 2});
  tally.add(Evicted{.entry = 2});
  EXPECT_DOUBLE_EQ(tally.stats().speedup.value(), 3);
}

TEST(RunningMedian, CoversTheWholeOfALongStream) {
  RunningMedian running;
  for (int64_t duration = 0; duration < 1'000'000; ++duration) running.add(duration);
  EXPECT_NEAR(running.seconds().value(), 500e-6, 50e-6);
}

TEST(RunningMedian, IsNotFooledByAPeriod) {
  RunningMedian running;
  for (int64_t call = 0; call < 100'000; ++call) running.add(call % 4 == 0 ? 1000 : 5000);
  EXPECT_EQ(running.seconds(), 5e-6);
}

TEST(EventLog, AFullRingDropsAndCounts) {
  EventLog& log = EventLog::shared();
  log.push(Call{});
  ASSERT_TRUE(log.open());
  for (size_t count = 0; count < EventLog::ring_capacity + 3; ++count) log.push(Call{});
  log.close();
  EventBatch batch;
  log.drain(batch);
  EXPECT_EQ(batch.threads.at(0).calls.size(), EventLog::ring_capacity);
  EXPECT_EQ(batch.dropped, 3);
}

}  // namespace
}  // namespace jitscope
