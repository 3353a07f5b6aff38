#include <gmock/gmock.h>

#include "storage/analysis/memory_use.h"
#include "storage/analysis/sampled_time.h"
#include "storage/analysis/slowdown.h"
#include "storage/format/sample_folding.h"
#include "storage/format/size_cap.h"
#include "storage/record/session_writer.h"

namespace jitscope::storage {
namespace {

using Role = StackFrame::Role;
using testing::ElementsAre;
using testing::Pair;

constexpr int64_t ms = 1'000'000;
constexpr ThreadId main_thread = 7;
constexpr ThreadId worker = 9;

StackFrame own_line(int line) { return {Role::user, "step", "/model.py", 1, line}; }

/// Ten milliseconds: three in line 2, five in a library under line 3, and two of guards, while a worker waits
/// in line 4.
SamplesTaken round_at(int64_t start_ns) {
  StackBuilder stacks;
  const StackId caller = stacks.push(empty_stack, own_line(3));
  const StackId library =
      stacks.push(caller, {Role::library, "apply", "/site-packages/pandas/a.py", 5, 6, "", "pandas"});
  const StackId guards = stacks.push(stacks.push(empty_stack, own_line(1)), {Role::jitscope, "guards"});
  SamplesTaken taken;
  taken.samples = {{start_ns, 3 * ms, main_thread, stacks.push(empty_stack, own_line(2)), TimeKind::python},
                   {start_ns, 10 * ms, worker, stacks.push(empty_stack, own_line(4)), TimeKind::waiting},
                   {start_ns + 3 * ms, 5 * ms, main_thread, library, TimeKind::libraries},
                   {start_ns + 8 * ms, 2 * ms, main_thread, guards, TimeKind::jitscope}};
  const int64_t held = start_ns == 500 * ms ? 1 << 20 : 1 << 10;
  taken.memory = {
      {start_ns, start_ns + 10 * ms, 8 << 20, held, {{stacks.frame(own_line(2)), held, 2 << 10}}}};
  taken.thread_names[worker] = "loader";
  taken.main_thread = main_thread;
  taken.stacks = stacks.table;
  return taken;
}

Database session_of(int rounds) {
  Database session = Database::in_memory();
  set_up_session(session, {.processes = {{}}});
  SessionWriter writer(session, 0, false);
  for (int64_t round = 0; round < rounds; ++round) {
    writer.write({.sampled = round_at(round * 10 * ms)}, (round + 1) * 10 * ms);
  }
  return session;
}

std::vector<std::pair<int, int64_t>> heat_by_line(const Samples& samples, Interval when = {}) {
  std::vector<std::pair<int, int64_t>> heat;
  for (const LineTime& line : times_by_line(*samples.stacks, times_by_stack(samples, when))) {
    heat.emplace_back(line.line, line.heat_ns() / ms);
  }
  return heat;
}

TEST(Samples, LinesHaveTheirLibraryCallsButNeitherIdleThreadsNorJitscope) {
  SessionReader session(session_of(100));
  const Samples samples = SampleReader().read(session);
  EXPECT_THAT(heat_by_line(samples), ElementsAre(Pair(3, 500), Pair(2, 300), Pair(4, 0)));
  EXPECT_THAT(heat_by_line(samples, {2 * ms, 4 * ms}), ElementsAre(Pair(2, 1), Pair(3, 1), Pair(4, 0)));
  EXPECT_EQ(times_by_line(*samples.stacks, times_by_stack(samples))[0].describe(), "pandas: apply");
  EXPECT_EQ(samples.name_of({first_process, worker}), "loader");
}

TEST(Samples, WhatWasNotSampledIsSaidToBe) {
  Database file = session_of(10);
  file.execute("UPDATE processes SET duration_ns = 150000000");
  SessionReader session(std::move(file));
  const KindTimes times = breakdown_of(SampleReader().read(session), session.info());
  EXPECT_EQ(times.total(), 150 * ms);
  EXPECT_EQ(times[TimeKind::unsampled], 50 * ms);
  EXPECT_EQ(times[TimeKind::waiting], 0);
  EXPECT_EQ(breakdown_of({}, session.info())[TimeKind::unsampled], 150 * ms);
}

class FoldedSamples : public testing::TestWithParam<int> {};

TEST_P(FoldedSamples, KeepTheirLinesKindsAndPeak) {
  constexpr int rounds = 4000;
  Database file = session_of(rounds);
  ASSERT_GT(file.integer("SELECT count(*) FROM sample_chunks WHERE kind = 'first'"), 2);
  for (const int64_t horizon_ns : {15'000 * ms, 40'000 * ms}) fold_samples(file, horizon_ns, GetParam());
  EXPECT_EQ(file.integer("SELECT count(*) FROM sample_chunks WHERE kind = 'folded'"), 1);
  EXPECT_LT(file.integer("SELECT count(*) FROM sample_chunks"), rounds / 3);

  SessionReader session(std::move(file));
  const Samples samples = SampleReader().read(session);
  EXPECT_THAT(heat_by_line(samples), ElementsAre(Pair(3, 5 * rounds), Pair(2, 3 * rounds), Pair(4, 0)));
  EXPECT_THAT(heat_by_line(samples, {0, 1000 * ms})[0],
              Pair(3, testing::AllOf(testing::Ge(499), testing::Le(500))));
  EXPECT_EQ(breakdown_of(samples, session.info())[TimeKind::jitscope], ms * 2 * rounds);
  const MemoryUse memory = memory_use_of(samples, first_process);
  EXPECT_EQ(memory.peak_array_bytes, 1 << 20);
  EXPECT_EQ(memory.lines.at(0).held_bytes, 1 << 20);
  EXPECT_EQ(memory.lines.at(0).allocated_bytes, rounds * 2048);
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutRoomForStacks, FoldedSamples, testing::Values(1000, 0));

TEST(Samples, ASizeCapHoldsForAProgramWithoutCalls) {
  constexpr int rounds = 20'000;
  Database file = session_of(rounds);
  ASSERT_GT(file.integer("PRAGMA page_count") * file.integer("PRAGMA page_size"), 1'000'000);
  EXPECT_TRUE(shrink_to_cap(file, 1'000'000));
  SessionReader session(std::move(file));
  EXPECT_THAT(heat_by_line(SampleReader().read(session))[0], Pair(3, 5 * rounds));
}

TEST(Samples, AChunkThatIsCutShortIsDamage) {
  const SampleChunk chunk = SampleEncoder().encode(round_at(0), 0);
  for (size_t length = 0; length < chunk.data.size(); ++length) {
    StackBuilder stacks;
    EXPECT_THROW(SampleDecoder(stacks).decode(chunk.kind, 0, chunk.data.substr(0, length)), UserError)
        << length;
  }
}

TEST(Samples, TimeIsClaimedOnlyOnce) {
  SessionReader session(session_of(100));
  SampledTime sampled(SampleReader().read(session));
  const SampledTime::Items all =
      sampled.beneath({"/model.py", 1}, [](const SampledTime::Item&) { return true; });
  EXPECT_EQ(SampledTime::claim(sampled.in({"/model.py", 1}, &SampledTime::Item::is_in_a_library), 400 * ms),
            400 * ms);
  EXPECT_EQ(SampledTime::claim(all), 600 * ms);
  EXPECT_EQ(SampledTime::claim(all), 0);
}

TEST(Samples, ARunIsSlowerUnlessGraphsMadeUpForJitscope) {
  SessionReader session(session_of(100));
  const Samples samples = SampleReader().read(session);
  const auto slowdown_with = [&](std::optional<double> speedup) {
    const std::array functions{
        FunctionRow{1, {.graph_calls = 100, .graph_seconds = 0.001, .speedup = speedup}}};
    return find_slowdown(samples, functions).value_or(Slowdown{}).ns;
  };
  EXPECT_NEAR(slowdown_with(1.5), 150 * ms, 1000);
  EXPECT_EQ(slowdown_with(3), 0);
  EXPECT_EQ(slowdown_with(std::nullopt), 0);
}

}  // namespace
}  // namespace jitscope::storage
