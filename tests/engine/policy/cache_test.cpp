#include "tests/engine/policy/policy_driver.h"

namespace jitscope {
namespace {

using Cache = PolicyDriver;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Not;

Pattern of_length(int64_t length, bool is_free = false) {
  return {.symbols = {{.name = "n",
                       .kind = Symbol::Kind::extent,
                       .value = length,
                       .subject = 5,
                       .array = 0,
                       .is_wanted = is_free,
                       .is_free = is_free}}};
}

TEST_F(Cache, EvictionRulesPickDifferentVictims) {
  EntryId first = 0;
  for (const char* rule : {"eviction=least_used", "eviction=least_recent", "eviction=cheapest"}) {
    policy.apply(1, input::Introduced{}, now_ns);
    set("limit_count=3");
    set(rule);
    for (const auto& [id, nodes, hits] :
         {std::tuple(1, 100, 9), std::tuple(2, 100, 1), std::tuple(3, 1, 5), std::tuple(4, 1, 0)}) {
      add_compiled(first + id, nodes);
      call(first + id, hits);
    }
    first += 10;
  }
  EXPECT_THAT(evicted, ElementsAre(2, 11, 23));
}

TEST_F(Cache, AFavouriteSurvivesAThrashButNotForEver) {
  set("limit_count=3");
  add_compiled(1);
  call(1, 100);
  EntryId next = 2;
  for (; next < 10; ++next) add_compiled(next);
  EXPECT_THAT(evicted, Not(Contains(1)));
  for (; next < 200; ++next) {
    add_compiled(next);
    call(next, 8);
  }
  EXPECT_THAT(evicted, Contains(1));
}

TEST_F(Cache, LoweredLimitsEvictAtOnce) {
  for (EntryId id = 1; id <= 4; ++id) add_compiled(id);
  for (const char* change : {"limit_count=3", "limit_size=25", "limit_bytes=150"}) set(change);
  EXPECT_THAT(evicted, ElementsAre(1, 2, 3));
  EXPECT_THAT(causes, ElementsAre("limit_count", "limit_size", "limit_bytes"));
  EXPECT_EQ(policy.held_bytes(), 100);
}

TEST_F(Cache, AnEntryThatAloneIsOverALimitIsNotKeptAndEvictsNoOther) {
  set("limit_size=15");
  set("limit_bytes=500");
  add_compiled(1);
  add_compiled(2, 16);
  add_compiled(3, 1, 501);
  EXPECT_THAT(evicted, ElementsAre(3));
  EXPECT_EQ(call(1, 1) + call(2, 1) + call(3, 1), "gee");
}

TEST_F(Cache, LimitBytesHoldsAcrossFunctions) {
  set("limit_bytes=250");
  add_compiled(1);
  add_compiled(2, 10, 100, 2);
  call(1, 1);
  add_compiled(3);
  EXPECT_THAT(evicted, ElementsAre(2));
}

TEST_F(Cache, EntriesThatAWiderOneCoversGoFirst) {
  set("limit_count=3");
  capture(1, of_length(1));
  capture(2, of_length(32));
  call(2, 50);
  capture(3, of_length(48, true));
  capture(4, of_length(0));
  EXPECT_THAT(evicted, ElementsAre(2));
}

TEST_F(Cache, WideningDoesNotDependOnEviction) {
  set("limit_count=1");
  for (EntryId length = 2; length < 5; ++length) {
    EXPECT_FALSE(step().takes_as_input(of_length(length).symbols[0]));
    capture(length, of_length(length));
  }
  EXPECT_FALSE(step().takes_as_input(of_length(2).symbols[0]));
  EXPECT_TRUE(step().takes_as_input(of_length(5).symbols[0]));
}

TEST_F(Cache, InAutoALargeGraphWidensAtTheFirstChangeButForAShortAxis) {
  Pattern large = of_length(100);
  large.nodes = 500;
  capture(1, large);
  EXPECT_TRUE(step().takes_as_input(of_length(200).symbols[0]));
  EXPECT_FALSE(step().takes_as_input(of_length(3).symbols[0]));
  set("mode=graph");
  EXPECT_FALSE(step().takes_as_input(of_length(200).symbols[0]));
}

TEST_F(Cache, InAutoAFullCacheWidensWhateverHasVaried) {
  const Symbol known = of_length(100).symbols[0];
  for (EntryId id = 1; id <= step().settings().limit_count; ++id) {
    EXPECT_FALSE(step().takes_as_input(known));
    capture(id, of_length(100 + id % 2));
  }
  EXPECT_TRUE(step().takes_as_input(known));
}

TEST_F(Cache, APinnedEntryStaysUntilItIsEvictedByCommand) {
  set("limit_count=1");
  add_compiled(1);
  policy.apply(0, input::Commanded{{EntryCommand::Action::pin, 1}}, now_ns);
  add_compiled(2);
  EXPECT_THAT(evicted, IsEmpty());
  EXPECT_EQ(call(1, 1) + call(2, 1), "ge");
  policy.apply(0, input::Commanded{{EntryCommand::Action::evict, 1}}, now_ns);
  EXPECT_THAT(causes, ElementsAre("command"));
}

TEST_F(Cache, LookupTriesTheEntryThatFollowedLastTimeFirst) {
  for (EntryId id = 1; id <= 3; ++id) add_compiled(id);
  for (const EntryId id : {1, 2, 3, 1}) call(id, 1);
  EntryId first = 0;
  step().cache().look_up(
      [&](const CacheEntry& entry, bool /*is_likeliest*/) { return (first = entry.id) != 0; });
  EXPECT_EQ(first, 2U);
}

}  // namespace
}  // namespace jitscope
