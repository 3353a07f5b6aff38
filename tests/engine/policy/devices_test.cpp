#include "engine/core/errors.h"
#include "engine/records/tally.h"
#include "tests/engine/policy/policy_driver.h"

namespace jitscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Device cuda{Device::Kind::cuda};

class Devices : public PolicyDriver {
 protected:
  void add_on(Device device, EntryId id) {
    capture(id, {.nodes = 10, .device = device});
    policy.apply(1, input::Compiled{id, true, 100}, now_ns);
  }

  /// Calls go where the policy sends them: "c" for the CPU and "d" for the device.
  std::string roam(int times, BySide<int64_t> cpu_ns, BySide<int64_t> cuda_ns, uint16_t flags = 0) {
    std::string places;
    for (int round = 0; round < times; ++round) {
      const Device device = step().settings().device;
      const EntryId id = device.is_cpu() ? 1 : 2;
      if (step().cache().find(id) == nullptr) add_on(device, id);
      Call one{.entry = id, .flags = static_cast<uint16_t>(Call::hit | flags), .device = device};
      step().begin(one);
      if (one.has(Call::sent_to_graph)) one.flags |= Call::ran_graph;
      one.duration_ns = (device.is_cpu() ? cpu_ns : cuda_ns)[one.side()];
      step().finish(one);
      places += device.is_cpu() ? 'c' : 'd';
    }
    return places;
  }
};

TEST_F(Devices, LimitsCountTheEntriesOfOneDevice) {
  set("limit_count=2");
  set("limit_count@cuda=1");
  add_on({}, 1);
  add_on({}, 2);
  add_on(cuda, 3);
  EXPECT_THAT(evicted, IsEmpty());
  add_on(cuda, 4);
  EXPECT_THAT(evicted, ElementsAre(3));
  set("device=cuda");
  EXPECT_THAT(evicted, ElementsAre(3));
  set("limit_size@cpu=10");
  EXPECT_THAT(evicted, ElementsAre(3, 1));
}

TEST_F(Devices, AnEntryCoversNoneOnAnotherDevice) {
  const Pattern narrow{.symbols = {{.value = 3, .subject = 5}}};
  Pattern wide{.symbols = {{.subject = 5, .is_free = true}}};
  const uint64_t reach = wide.reach();
  EXPECT_TRUE(covers(wide, narrow));
  wide.device = cuda;
  EXPECT_FALSE(covers(wide, narrow));
  EXPECT_NE(wide.reach(), reach);
}

TEST_F(Devices, EachDeviceKeepsItsVerdictAcrossASwitch) {
  set("threads@cuda=3");
  roam(20, {100, 200}, {});
  set("device=cuda");
  roam(20, {}, {200, 100});
  EXPECT_EQ(step().status()->verdict, Verdict::graph);
  set("device=cpu");
  step().take_news();
  roam(20, {100, 200}, {});
  EXPECT_TRUE(step().take_news());
  EXPECT_EQ(step().status()->verdict, Verdict::eager);
  EXPECT_THAT(verdicts, ElementsAre(Side::eager, Side::graph));
}

TEST_F(Devices, AKeptVerdictAndACoefficientGoByTheDeviceOfATensor) {
  policy.apply(
      1, input::Advised{{.verdicts = {{.device = "cuda", .side = Side::eager, .median_ns = {100, 200}}}}}, 0);
  add_on(cuda, 2);
  Call one{.entry = 2, .flags = Call::hit, .device = cuda};
  step().begin(one);
  EXPECT_EQ(one.flags & Call::decisions, Call::followed_tensor);
  set("adj_coef@cuda=-0.9");
  EXPECT_THAT(verdicts, ElementsAre(Side::eager, Side::graph));
}

TEST_F(Devices, ACallThatLeftWorkBehindIsNoSignOfDrift) {
  add_compiled(1);
  call(1, 2000, 1000, 2000);
  EXPECT_EQ(call(1, 50, 10, 2000, Call::unawaited), std::string(50, 'g'));
  EXPECT_THAT(call(1, 50, 10, 2000), HasSubstr("G"));
}

TEST_F(Devices, ADeviceThatIsFarBehindIsGivenUpSoon) {
  set("device=cpu,cuda");
  const std::string places = roam(60, {1'000'000, 2'000'000}, {300'000'000, 400'000'000});
  EXPECT_LE(std::ranges::count(places, 'd'), 4);
  EXPECT_EQ(places.back(), 'c');
}

TEST_F(Devices, SamplingTakesTurnsAndEndsOnTheFastestSideOfAny) {
  for (const auto& [cuda_graph_ns, winner] : {std::pair(50, 'd'), std::pair(150, 'c')}) {
    policy.apply(1, input::Introduced{}, now_ns);
    set("device=cuda,cpu");
    EXPECT_EQ(roam(14, {100, 300}, {900, cuda_graph_ns}), "ccddcccccddddd");
    roam(30, {100, 300}, {900, cuda_graph_ns});
    EXPECT_EQ(roam(20, {100, 300}, {900, cuda_graph_ns}), std::string(20, winner));
    EXPECT_THAT(step().status()->text(), HasSubstr("the fastest of cpu, cuda"));
  }
}

TEST_F(Devices, SamplingWaitsForItsCompilesAndEndsWhenOneDeviceIsNamed) {
  set("device=cpu,cuda");
  capture(7);
  EXPECT_EQ(when_to_compile(7), Compile::not_now);
  call(7, 1, 100, 200, Call::child_learning);
  EXPECT_EQ(when_to_compile(7), Compile::not_now);
  call(7, 1);
  EXPECT_EQ(when_to_compile(7), Compile::at_once);
  set("device=cuda");
  EXPECT_EQ(when_to_compile(7), Compile::in_background);
  EXPECT_EQ(roam(5, {1, 1}, {9, 9}), "ddddd");
}

TEST_F(Devices, SamplingEndsThoughNoCallGivesATime) {
  set("device=cpu,cuda");
  roam(250, {9, 9}, {1, 1}, Call::raised);
  EXPECT_EQ(roam(300, {9, 9}, {1, 1}), std::string(300, 'c'));
  EXPECT_THAT(step().status()->text(), HasSubstr("no time to compare"));
}

TEST_F(Devices, AFrozenFunctionStaysOnTheFirst) {
  set("frozen=true");
  set("device=cuda,ascend");
  EXPECT_EQ(roam(9, {1, 1}, {9, 9}), "ddddddddd");
}

TEST(DeviceList, ItIsSpeltOneWayAndIsNoScope) {
  EXPECT_EQ(Assignment::parse("device=CUDA:0, cpu,cuda").value, "cpu,cuda");
  for (const char* text : {"device=cpu,", "device=", "device=cpu,tpu", "mode@cpu,cuda=auto"}) {
    EXPECT_THROW(Assignment::parse(text), UserError) << text;
  }
}

TEST(Tally, MediansAreThoseOfTheLatestDevice) {
  Tally tally;
  tally.add(Call{.duration_ns = 1000, .entry = 1});
  tally.add(Call{.duration_ns = 500, .entry = 1, .flags = Call::ran_graph});
  tally.add(Call{.duration_ns = 5000, .entry = 2, .device = cuda});
  EXPECT_EQ(tally.stats().speedup, std::nullopt);
  EXPECT_EQ(tally.stats().eager_seconds, 5e-6);
  EXPECT_EQ(tally.median_seconds({}, Side::eager), 1e-6);
}

}  // namespace
}  // namespace jitscope
