#include "engine/policy/function_policy.h"

#include <gmock/gmock.h>

#include <string>

namespace jitscope {
namespace {

using Compile = FunctionPolicy::Compile;
using testing::ElementsAre;

class Policy : public testing::Test {
 protected:
  void add_compiled(EntryId id, int64_t nodes = 10) {
    ASSERT_TRUE(policy.admit(id, nodes, false));
    policy.on_compiled(id, 0, true);
  }

  /// Makes calls as the policy routes them: "g" and "e", in capitals for samples.
  std::string call(EntryId id, int times, int64_t graph_ns = 100, int64_t eager_ns = 200,
                   bool children_learning = false) {
    std::string sides;
    for (int round = 0; round < times; ++round) {
      policy.on_hit(id);
      const FunctionPolicy::Route route = policy.route(id);
      const bool graph = route.side == Side::graph;
      const auto flags =
          static_cast<uint8_t>((graph ? Call::ran_graph : 0) | (route.is_sample ? Call::sample : 0));
      policy.on_finished({.duration_ns = graph ? graph_ns : eager_ns, .entry = id, .flags = flags},
                         children_learning);
      sides += (graph ? "gG" : "eE")[route.is_sample ? 1 : 0];
    }
    return sides;
  }

  std::vector<EntryId> evicted;
  std::vector<Side> verdicts;
  FunctionPolicy policy{20, [this](const Event::What& event) {
                          if (const auto* victim = std::get_if<Evicted>(&event)) {
                            evicted.push_back(victim->entry);
                          }
                          if (const auto* verdict = std::get_if<Decided>(&event)) {
                            verdicts.push_back(verdict->side);
                          }
                        }};
};

TEST_F(Policy, RunsEagerlyUntilCompiledThenSamplesEachSideInTurn) {
  policy.configure({.sample_count = 3});
  policy.admit(1, 10, false);
  EXPECT_EQ(policy.when_to_compile(1), Compile::in_background);
  EXPECT_EQ(call(1, 2), "ee");
  policy.on_compiled(1, 0, true);
  EXPECT_EQ(call(1, 9), "gGGGEEEgg");
}

TEST_F(Policy, EagerServesOnlyAboveTheMargin) {
  add_compiled(1);
  call(1, 11, 100, 150);
  for (const double adj_coef : {0.5, 0.51, 3.0, -0.5}) policy.configure({.adj_coef = adj_coef});
  EXPECT_THAT(verdicts, ElementsAre(Side::graph, Side::eager, Side::graph));
}

TEST_F(Policy, OneSlowSampleDoesNotDecide) {
  add_compiled(1);
  call(1, 2, 1'000'000);
  call(1, 9);
  EXPECT_THAT(verdicts, ElementsAre(Side::graph));
}

TEST_F(Policy, EachEntryHasItsOwnVerdict) {
  add_compiled(1);
  add_compiled(2);
  call(1, 11, 100, 200);
  call(2, 11, 200, 100);
  EXPECT_EQ(call(1, 1) + call(2, 1), "ge");
  EXPECT_EQ(policy.standing().value().verdict, "mixed");
}

TEST_F(Policy, AParentWaitsForItsChildren) {
  policy.admit(1, 10, true);
  call(1, 3, 100, 200, true);
  EXPECT_EQ(policy.when_to_compile(1), Compile::not_now);
  call(1, 1, 100, 200, false);
  EXPECT_EQ(policy.when_to_compile(1), Compile::in_background);
}

TEST_F(Policy, EvictionRulesPickDifferentVictims) {
  for (const EvictionRule rule :
       {EvictionRule::least_used, EvictionRule::least_recent, EvictionRule::cheapest}) {
    const auto first = static_cast<EntryId>(10 * evicted.size());
    FunctionPolicy own(
        20, [this](const Event::What& event) { evicted.push_back(std::get<Evicted>(event).entry); });
    own.configure({.limit_count = 3, .eviction = rule});
    for (const auto& [id, nodes, hits] :
         {std::tuple(1, 100, 9), std::tuple(2, 100, 1), std::tuple(3, 1, 5), std::tuple(4, 1, 0)}) {
      own.admit(first + id, nodes, false);
      for (int hit = 0; hit < hits; ++hit) own.on_hit(first + id);
    }
  }
  EXPECT_THAT(evicted, ElementsAre(2, 11, 23));
}

TEST_F(Policy, AFavouriteSurvivesAThrashButNotForEver) {
  policy.configure({.limit_count = 3});
  add_compiled(1);
  call(1, 100);
  EntryId next = 2;
  for (; next < 10; ++next) add_compiled(next);
  EXPECT_THAT(evicted, testing::Not(testing::Contains(1)));
  for (; next < 200; ++next) {
    add_compiled(next);
    call(next, 8);
  }
  EXPECT_THAT(evicted, testing::Contains(1));
}

TEST_F(Policy, LoweredLimitsEvictAtOnce) {
  for (EntryId id = 1; id <= 4; ++id) add_compiled(id);
  policy.configure({.limit_count = 3});
  policy.configure({.limit_size = 15});
  EXPECT_THAT(evicted, ElementsAre(1, 2, 3));
  EXPECT_FALSE(policy.admit(5, 16, false));
  EXPECT_EQ(call(1, 1) + call(4, 1), "eg");
}

TEST_F(Policy, SignaturesThatNeverRepeatAreNotCompiledAndSoonNotCaptured) {
  EntryId id = 0;
  while (policy.may_capture() && id < 10'000) {
    policy.on_captured(50'000);
    policy.admit(++id, 10, false);
  }
  EXPECT_EQ(id, FunctionPolicy::free_spending_ns / FunctionPolicy::least_capture_cost_ns);
  EXPECT_EQ(policy.when_to_compile(id), Compile::not_now);
  policy.on_hit(id);
  EXPECT_EQ(policy.when_to_compile(id), Compile::in_background);
  policy.configure({.limit_count = 9});
  EXPECT_TRUE(policy.may_capture());
}

TEST_F(Policy, ModesOverrideMeasurement) {
  policy.configure({.mode = Mode::graph, .min_instructions = 21});
  policy.admit(1, 10, true);
  EXPECT_EQ(policy.when_to_compile(1), Compile::at_once);
  policy.on_compiled(1, 0, true);
  EXPECT_EQ(call(1, 12, 999, 1), std::string(12, 'g'));
  for (const Settings& settings : {Settings{.mode = Mode::eager}, Settings{.min_instructions = 21}}) {
    policy.configure(settings);
    EXPECT_FALSE(policy.uses_graphs());
  }
}

}  // namespace
}  // namespace jitscope
