#include <gmock/gmock.h>

#include <map>

#include "engine/policy/policy.h"
#include "engine/replay/replay.h"
#include "engine/replay/tuner.h"

namespace jitscope::replay {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

/// A made-up program of two functions, `small` and `large`, on a machine with these times for n items:
///
/// | Device | Graph           | Eager          |
/// | cpu    | 1 µs + n ns     | 2 µs + 3n ns   |
/// | cuda   | 50 µs + n/10 ns | 90 µs + n/5 ns |
class TwoDevices : public testing::Test {
 protected:
  static constexpr FunctionId small = 1;
  static constexpr FunctionId large = 2;
  static constexpr int64_t many = 1'000'000;

  TwoDevices() {
    apply(0, input::Started{.is_recording = true});
    for (const auto& [id, name] : {std::pair(small, "small"), std::pair(large, "large")}) {
      apply(id, input::Introduced{.info = {.name = name}});
      recording.functions[id] = {.name = name, .calls = 2};
    }
  }

  void set(std::string_view text) {
    std::vector<SettingChange> changes = policy.changes();
    add_changes(changes, {Assignment::parse(text)}, Origin::command_line);
    apply(0, input::Configured{changes});
  }

  void run(int rounds, int64_t large_items = many) {
    for (int round = 0; round < rounds; ++round) {
      call(small, 100);
      call(large, large_items);
    }
    recording.duration_ns = now_ns;
    recording.put_in_order({{0, recording.calls.size()}});
  }

  [[nodiscard]] Outcome::Function what_if(FunctionId function, std::string_view text) const {
    const Outcome outcome = replay(recording, {{Assignment::parse(text)}});
    return *std::ranges::find(outcome.functions, function, &Outcome::Function::id);
  }

  [[nodiscard]] Tuning tuned() const {
    return tune(recording, {}, [](size_t /*done*/, size_t /*total*/, const std::string& /*function*/) {});
  }

  static std::string device_in(const Profile& profile, const std::string& function) {
    return resolve_settings({}, "", function, {}, profile.advice_for({.name = function}, "").settings)
        .devices.names();
  }

  void apply(FunctionId function, const Input& input) {
    recording.journal.push_back({policy.apply(function, input, now_ns), now_ns, function, input});
  }

  /// An entry and its schema share one id.
  void call(FunctionId function, int64_t items) {
    FunctionPolicy& own = *policy.function(function);
    Call call{
        .start_ns = now_ns, .function = function, .flags = Call::looked_up, .device = own.settings().device};
    const auto [known, is_new] =
        entries.try_emplace({function, call.device, items}, recording.schemas.size());
    call.entry = call.schema = known->second;
    call.size_class = size_class_of(static_cast<double>(items));
    call.flags |= is_new ? Call::miss : Call::hit;
    if (is_new) {
      const auto pattern = std::make_shared<const Pattern>(Pattern{
          .kind = "x",
          .symbols = {{.name = "n", .kind = Symbol::Kind::extent, .value = items, .subject = 1, .array = 0}},
          .nodes = 5,
          .device = call.device});
      recording.schemas.push_back({function, {call.schema, pattern}});
      apply(function, input::Captured{call.entry, pattern, 1000, policy.tick()});
    }
    if (const auto when = own.when_to_compile(call); when != FunctionPolicy::Compile::not_now) {
      apply(function,
            input::Ordered{call.entry, !is_new, call.size_class, when == FunctionPolicy::Compile::at_once});
      apply(function, input::Compiled{call.entry, true, 100, 1000});
    }
    own.begin(call);
    if (call.has(Call::sent_to_graph)) call.flags |= Call::ran_graph;
    const BySide<int64_t> times_ns = call.device.is_cpu()
                                         ? BySide<int64_t>{2000 + 3 * items, 1000 + items}
                                         : BySide<int64_t>{90'000 + items / 5, 50'000 + items / 10};
    now_ns += call.duration_ns = times_ns[call.side()];
    own.finish(call);
    recording.calls.push_back(call);
  }

  Recording recording{.policy_version = Policy::version, .is_complete = true};
  Policy policy{[](FunctionId /*function*/, const Decision& /*decision*/) {}};
  std::map<std::tuple<FunctionId, Device, int64_t>, EntryId> entries;
  int64_t now_ns = 0;
};

TEST_F(TwoDevices, SamplingAndASwitchAreReproduced) {
  set("device=cpu,cuda");
  run(100);
  set("device=cuda:1");
  run(30);
  const Outcome outcome = replay(recording, {});
  EXPECT_GT(outcome.decisions, 260);
  EXPECT_EQ(outcome.differences, 0);
  EXPECT_EQ(recording.devices.size(), 3);
}

TEST_F(TwoDevices, AWhatIfTakesTheTimesOfItsDevice) {
  set("device=cpu,cuda");
  run(200);
  const Outcome::Function on_cuda = what_if(small, "device=cuda");
  EXPECT_EQ(std::tuple(on_cuda.stats.device, on_cuda.stats.misses), std::tuple("cuda", 1));
  EXPECT_DOUBLE_EQ(on_cuda.stats.graph_seconds.value(), 50'010e-9);
  EXPECT_THAT(on_cuda.unknowns, IsEmpty());
  EXPECT_DOUBLE_EQ(what_if(large, "device=cpu").stats.graph_seconds.value(), 1'001'000e-9);

  const Outcome::Function elsewhere = what_if(large, "device=ascend");
  EXPECT_EQ(elsewhere.stats.graph_seconds, std::nullopt);
  EXPECT_THAT(elsewhere.unknowns, Contains(HasSubstr("never ran on ascend")));
}

TEST_F(TwoDevices, AValueForADeviceThatWasOnlySampledMatters) {
  set("device=cpu,cuda");
  run(100);
  EXPECT_EQ(what_if(large, "adj_coef@cuda=99").stats.verdict, Verdict::eager);
}

TEST_F(TwoDevices, TheTunerPicksADeviceForEachFunctionAndKeepsTheVerdictsOfBoth) {
  set("device=cpu,cuda");
  run(200);
  const Tuning tuning = tuned();
  EXPECT_EQ(device_in(tuning.profile, "small"), "cpu");
  EXPECT_EQ(device_in(tuning.profile, "large"), "cuda");
  const Advice advice = tuning.profile.advice_for({.name = "large"}, "");
  EXPECT_THAT(advice.verdicts, Contains(testing::Field(&KeptVerdict::device, "cpu")));
  EXPECT_THAT(advice.verdicts, Contains(testing::Field(&KeptVerdict::device, "cuda")));
  EXPECT_LT(tuning.predicted.self_ns, tuning.recorded_ns);
  EXPECT_EQ(tuning.hindsight_ns, 200 * (1100 + 150'000));
}

TEST_F(TwoDevices, ADeviceThatNeverSawSuchSizesIsNeitherPredictedNorChosen) {
  set("device=cuda");
  run(20);
  set("device=cpu");
  run(20);
  run(50, 64 * many);
  const Outcome::Function on_cuda = what_if(large, "device=cuda");
  EXPECT_THAT(on_cuda.unknowns, Contains(HasSubstr("50 calls are unlike any that ran on cuda")));
  EXPECT_DOUBLE_EQ(on_cuda.stats.graph_seconds.value(), 150'000e-9);
  const Tuning tuning = tuned();
  EXPECT_EQ(device_in(tuning.profile, "large"), "cpu");
  EXPECT_THAT(tuning.notes, Contains(HasSubstr("large: cuda was not considered")));
}

TEST_F(TwoDevices, AProfileNamesTheOnlyDeviceThatWasRecorded) {
  set("device=cuda");
  run(30);
  EXPECT_EQ(device_in(tuned().profile, "small"), "cuda");
}

}  // namespace
}  // namespace jitscope::replay
