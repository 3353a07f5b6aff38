#include <algorithm>

#include "tests/engine/policy/policy_driver.h"

namespace jitscope {
namespace {

using Strategy = PolicyDriver;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr int64_t ms = 1'000'000;

TEST_F(Strategy, RunsEagerlyUntilCompiledThenSamplesEachSideInTurn) {
  set("sample_count=3");
  capture(1);
  EXPECT_EQ(when_to_compile(1), Compile::in_background);
  EXPECT_EQ(call(1, 2), "ee");
  policy.apply(1, input::Compiled{1}, now_ns);
  EXPECT_EQ(call(1, 9), "gGGGEEEgg");
}

TEST_F(Strategy, EagerServesOnlyAboveTheMargin) {
  add_compiled(1);
  call(1, 11, 100, 150);
  for (const char* change : {"adj_coef=0.5", "adj_coef=0.51", "adj_coef=3", "adj_coef=-0.5"}) set(change);
  EXPECT_THAT(verdicts, ElementsAre(Side::graph, Side::eager, Side::graph));
}

TEST_F(Strategy, OneSlowSampleDoesNotDecide) {
  add_compiled(1);
  call(1, 2, ms);
  call(1, 9);
  EXPECT_THAT(verdicts, ElementsAre(Side::graph));
}

TEST_F(Strategy, CallsBesideACompileAreNoSamples) {
  add_compiled(1);
  EXPECT_EQ(call(1, 4, 100, 200, Call::disturbed), "gggg");
  EXPECT_EQ(call(1, 2), "GG");
}

TEST_F(Strategy, EachEntryAndSizeClassHasItsOwnVerdict) {
  add_compiled(1);
  add_compiled(2);
  call(1, 11, 100, 200);
  call(2, 11, 200, 100);
  EXPECT_EQ(call(1, 1), "g");
  EXPECT_EQ(call(2, 1), "e");
  size_class = 9;
  call(2, 11, 100, 200);
  EXPECT_EQ(call(2, 1), "g");
  EXPECT_EQ(step().status().value().verdict, Verdict::mixed);
}

TEST_F(Strategy, SamplingStopsEarlyForASideThatIsFarSlower) {
  add_compiled(1);
  EXPECT_EQ(call(1, 7, 2 * ms, 100 * ms), "gGEGEgg");
}

TEST_F(Strategy, TheLoserGetsUnderTwoPercentOfTheTime) {
  add_compiled(1);
  call(1, 11, 10'000, 50'000);
  const std::string sides = call(1, 200'000, 10'000, 50'000);
  const auto eager_calls = std::ranges::count_if(sides, [](char side) { return side == 'e' || side == 'E'; });
  EXPECT_GT(eager_calls, 0);
  EXPECT_LT(eager_calls * 50'000, now_ns / 50);
}

TEST_F(Strategy, AFasterSideThatTheCoefficientRulesOutSeldomRuns) {
  set("adj_coef=1000");
  add_compiled(1);
  call(1, 11, ms, 20 * ms);
  const std::string sides = call(1, 500, ms, 20 * ms);
  const auto graph_calls = std::ranges::count_if(sides, [](char side) { return side == 'g' || side == 'G'; });
  EXPECT_GT(graph_calls, 0);
  EXPECT_LE(graph_calls, 5);
}

TEST_F(Strategy, SamplingResumesWhenTheWinnerDrifts) {
  add_compiled(1);
  call(1, 100, 100, 200);
  call(1, 30, 900, 200);
  EXPECT_THAT(verdicts, ElementsAre(Side::graph, Side::eager));
}

TEST_F(Strategy, ALoserThatGotFasterIsNoticed) {
  add_compiled(1);
  call(1, 11, 10'000, 20'000);
  call(1, 50'000, 10'000, 2000);
  EXPECT_THAT(verdicts, ElementsAre(Side::graph, Side::eager));
}

TEST_F(Strategy, OnTheCpuAGuessNeitherMakesACallWaitNorSparesASideItsTiming) {
  capture(1, {.nodes = 10, .eager_guess_ns = 5000 * ms});
  EXPECT_EQ(when_to_compile(1), Compile::in_background);
  policy.apply(1, input::Compiled{1}, now_ns);
  call(1, 6, 300 * ms, ms);
  EXPECT_THAT(verdicts, ElementsAre(Side::eager));
}

TEST_F(Strategy, ASideIsLeftInMidCallUntilItHasWon) {
  add_compiled(1);
  const auto limit_ns = [&](Side side) { return step().contest_of({.entry = 1})->limit_ns(side); };
  call(1, 11, 10'000, 1000);
  EXPECT_EQ(limit_ns(Side::graph), 1500);
  EXPECT_EQ(limit_ns(Side::eager), INT64_MAX);
}

TEST_F(Strategy, WhereLoopsAreNotTakenOverItWaitsForACompileThatCostsLessThanOneEagerCall) {
  set("precision=float32");
  capture(1, {.nodes = 10, .eager_guess_ns = 5000 * ms});
  EXPECT_EQ(when_to_compile(1), Compile::at_once);
  policy.apply(1, input::Compiled{1}, now_ns);
  EXPECT_EQ(call(1, 3, ms, 5000 * ms), "gGG");
}

TEST_F(Strategy, WhileRecordingEvenAHopelessSideGetsASample) {
  set("precision=float32");
  policy.apply(0, input::Started{.is_recording = true}, 0);
  capture(1, {.nodes = 10, .eager_guess_ns = 5000 * ms});
  policy.apply(1, input::Compiled{1}, now_ns);
  EXPECT_EQ(call(1, 4, ms, 5000 * ms), "gEGg");
}

TEST_F(Strategy, AParentWaitsForItsChildren) {
  capture(1, {.inlined = {2}});
  call(1, 3, 100, 200, Call::child_learning);
  EXPECT_EQ(when_to_compile(1), Compile::not_now);
  call(1, 1);
  EXPECT_EQ(when_to_compile(1), Compile::in_background);
}

TEST_F(Strategy, ACaptureWaitsForTheVerdictsOfItsCalleesButNotForEver) {
  call(0, 1, 0, ms, Call::child_learning);
  EXPECT_FALSE(step().may_capture(now_ns));
  call(0, 1, 0, ms);
  EXPECT_TRUE(step().may_capture(now_ns));
  call(0, 300, 0, ms, Call::child_learning);
  EXPECT_TRUE(step().may_capture(now_ns));
}

TEST_F(Strategy, AnEntryThatIsNoLongerUsedHasNoTrialUnderWay) {
  add_compiled(1);
  call(1, 1);
  add_compiled(2);
  const Tick since = policy.tick() + 1;
  call(2, 11, 200, 100);
  EXPECT_TRUE(step().has_trial_under_way(0));
  EXPECT_FALSE(step().has_trial_under_way(since));
}

TEST_F(Strategy, OnlyAFunctionWhoseGraphHasWonByFarEarnsAnAdvance) {
  policy.apply(1, input::Introduced{.info = {.instructions = 20}, .waits_for_heat = true}, 0);
  call(0, 16);
  policy.apply(2, input::Abandoned{70 * ms}, now_ns);
  add_compiled(1);
  call(1, 11, 100, 150);
  call(0, 200, 0, ms, Call::miss);
  EXPECT_FALSE(step().may_capture(now_ns));
  size_class = 9;
  call(1, 11, 100, 1000);
  call(0, 200, 0, ms, Call::miss);
  EXPECT_TRUE(step().may_capture(now_ns));
}

TEST_F(Strategy, WithNoSpareCoreALargeGraphWaitsUntilItsCompileIsASmallShareOfTheRun) {
  policy.apply(0, input::Started{.has_spare_core = false}, 0);
  capture(1, {.nodes = 1000});
  call(1, 60, 0, 100 * ms);
  EXPECT_EQ(when_to_compile(1, Call::hit), Compile::not_now);
  call(1, 20, 0, 100 * ms);
  EXPECT_EQ(when_to_compile(1, Call::hit), Compile::in_background);
}

TEST_F(Strategy, WithNoSpareCoreOrdersCountBeforeTheirCompilesEnd) {
  policy.apply(0, input::Started{.has_spare_core = false}, 0);
  for (const EntryId id : {1, 2}) {
    capture(id, {.nodes = 100});
    call(id, 2, 0, 60 * ms);
  }
  EXPECT_EQ(when_to_compile(2, Call::hit), Compile::in_background);
  policy.apply(1, input::Ordered{1}, now_ns);
  EXPECT_EQ(when_to_compile(2, Call::hit), Compile::not_now);
  policy.apply(1, input::Compiled{.entry = 1, .duration_ns = 5 * ms}, now_ns);
  EXPECT_EQ(when_to_compile(2, Call::hit), Compile::in_background);
}

TEST_F(Strategy, WithNoSpareCoreSmallGraphsWaitForTheFunctionThatTakesTheTime) {
  policy.apply(0, input::Started{.has_spare_core = false}, 0);
  const auto when_to_compile_other = [&] {
    return policy.function(2)->when_to_compile({.start_ns = now_ns, .entry = 2, .flags = Call::hit});
  };
  capture(1, {.nodes = 1000});
  capture(2, {.nodes = 1}, 2);
  EXPECT_EQ(when_to_compile_other(), Compile::in_background);
  call(1, 20, 0, 100 * ms);
  EXPECT_EQ(when_to_compile_other(), Compile::not_now);
  policy.apply(1, input::Retired{}, now_ns);
  EXPECT_EQ(when_to_compile_other(), Compile::in_background);
}

TEST_F(Strategy, ACoreIsSpareOnlyWhileCompilesFindItSo) {
  for (const EntryId id : {1, 2, 3}) capture(id, {.nodes = 1000});
  policy.apply(1, input::Compiled{.entry = 1, .contention = Contention::shared_core}, now_ns);
  EXPECT_EQ(when_to_compile(3, Call::hit), Compile::not_now);
  policy.apply(1, input::Grew{.entry = 1}, now_ns);
  EXPECT_EQ(when_to_compile(3, Call::hit), Compile::not_now);
  policy.apply(1, input::Compiled{.entry = 2, .contention = Contention::none}, now_ns);
  EXPECT_EQ(when_to_compile(3, Call::hit), Compile::in_background);
}

TEST_F(Strategy, AMomentOfCrowdingPassesAndOneThatComesAgainStays) {
  capture(1, {.nodes = 1000});
  const auto compile_on_a_shared_core = [&] {
    policy.apply(1, input::Grew{.entry = 1, .contention = Contention::shared_core}, now_ns);
  };
  compile_on_a_shared_core();
  now_ns += 30 * ms;
  compile_on_a_shared_core();
  now_ns += 100 * ms;
  EXPECT_EQ(when_to_compile(1, Call::hit), Compile::in_background);
  compile_on_a_shared_core();
  now_ns += 1000 * ms;
  EXPECT_EQ(when_to_compile(1, Call::hit), Compile::not_now);
}

TEST_F(Strategy, WhatCannotBeCompiledIsNotCapturedAgain) {
  policy.apply(0, input::Started{.has_spare_core = false}, 0);
  capture(1, {.nodes = 1000});
  call(1, 20, 0, 100 * ms);
  EXPECT_FALSE(step().may_capture(now_ns));
  call(1, 60, 0, 100 * ms);
  EXPECT_TRUE(step().may_capture(now_ns));
}

TEST_F(Strategy, AnAbandonedCaptureIsTriedAgainOnceTwiceItsTimeCanBeSpared) {
  EXPECT_EQ(step().capture_allowance_ns(now_ns), INT64_MAX);
  policy.apply(1, input::Introduced{.info = {.instructions = 20}, .waits_for_heat = true}, now_ns);
  call(0, 1, 0, 40 * ms);
  EXPECT_EQ(step().capture_allowance_ns(now_ns), 40 * ms);
  policy.apply(1, input::Abandoned{40 * ms}, now_ns);
  call(0, 40, 0, 100 * ms);
  EXPECT_FALSE(step().may_capture(now_ns));
  call(0, 10, 0, 100 * ms);
  EXPECT_TRUE(step().may_capture(now_ns));
  EXPECT_GE(step().capture_allowance_ns(now_ns), 80 * ms);
}

TEST_F(Strategy, EvenARecordingSkipsManyGuardsThatOnlyLeadToEager) {
  policy.apply(0, input::Started{.is_recording = true}, 0);
  const auto lookups_with = [&](EntryId id, size_t facts) {
    capture(id, {.facts = std::vector<Fact>(facts), .nodes = 10});
    policy.apply(1, input::Compiled{id}, now_ns);
    call(id, 11, 300'000, 200'000);
    int lookups = 0;
    for (int round = 0; round < 3000; ++round) {
      const bool looks_up = step().looks_up();
      lookups += looks_up ? 1 : 0;
      call(looks_up ? id : 0, 1, 300'000, 200'000, looks_up ? Call::looked_up : 0);
    }
    return lookups;
  };
  EXPECT_EQ(lookups_with(1, 10), 3000);
  EXPECT_LT(lookups_with(2, 300), 1500);
}

TEST_F(Strategy, OrdersWaitWhileTheQueueIsLong) {
  for (const EntryId id : {1, 2}) capture(id, {.nodes = 1000});
  policy.apply(1, input::Ordered{1}, now_ns);
  EXPECT_EQ(when_to_compile(2, Call::hit), Compile::not_now);
  now_ns += 400 * ms;
  EXPECT_EQ(when_to_compile(2, Call::hit), Compile::in_background);
}

TEST_F(Strategy, WithASpareCoreALargeGraphIsCompiledStraightAway) {
  capture(1, {.nodes = 1000});
  EXPECT_EQ(when_to_compile(1), Compile::in_background);
}

TEST_F(Strategy, SignaturesThatNeverRepeatAreNotCompiledAndSoonNotCaptured) {
  EntryId id = 0;
  while (step().may_capture(now_ns) && id < 10'000) capture(++id);
  EXPECT_LT(id, 100U);
  EXPECT_EQ(when_to_compile(id), Compile::not_now);
  EXPECT_THAT(step().status().value().text(), HasSubstr("cost more than it saved"));
  set("limit_count=9");
  EXPECT_TRUE(step().may_capture(now_ns));
  EXPECT_EQ(when_to_compile(id, Call::hit), Compile::in_background);
}

TEST_F(Strategy, AShortFunctionThatNeverHitsSkipsMostLookupsUntilItDoes) {
  const auto lookups_in = [&](int calls) {
    int lookups = 0;
    for (int round = 1; round <= calls; ++round) {
      Call one{.duration_ns = round % 100 == 0 ? ms : 1000};
      if (step().looks_up()) one.flags = Call::looked_up;
      lookups += one.has(Call::looked_up) ? 1 : 0;
      step().begin(one);
      step().finish(one);
    }
    return lookups;
  };
  EXPECT_EQ(lookups_in(200), 200);
  EXPECT_LT(lookups_in(10'000), 600);
  add_compiled(1);
  call(1, 1);
  EXPECT_EQ(lookups_in(200), 200);
}

TEST_F(Strategy, ModesOverrideMeasurement) {
  set("min_instructions=21");
  EXPECT_FALSE(step().uses_graphs());
  set("mode=graph");
  capture(1, {.inlined = {2}});
  EXPECT_EQ(when_to_compile(1), Compile::at_once);
  policy.apply(1, input::Compiled{1}, now_ns);
  EXPECT_EQ(call(1, 12, 999, 1), std::string(12, 'g'));
  set("mode=eager");
  EXPECT_EQ(call(1, 2), "ee");
}

TEST_F(Strategy, FrozenKeepsTheProfilesVerdictsWhateverTheTimes) {
  policy.apply(1, input::Advised{{.verdicts = {{.kind = "small", .side = Side::eager}}}}, now_ns);
  set("frozen=true");
  capture(1, {.kind = "small"});
  capture(2, {.kind = "large"});
  EXPECT_EQ(when_to_compile(1), Compile::not_now);
  EXPECT_EQ(when_to_compile(2), Compile::at_once);
  policy.apply(1, input::Compiled{2}, now_ns);
  EXPECT_EQ(call(1, 99, 1, 50 * ms), std::string(99, 'e'));
  EXPECT_EQ(call(2, 99, 50 * ms, 1), std::string(99, 'g'));
}

}  // namespace
}  // namespace jitscope
