#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "engine/policy/policy.h"

namespace jitscope {

/// Plays a program of two functions towards a policy, with a clock of its own.
class PolicyDriver : public testing::Test {
 protected:
  using Compile = FunctionPolicy::Compile;

  PolicyDriver() {
    policy.apply(0, input::Started{}, 0);
    for (const FunctionId id : {1, 2}) {
      policy.apply(id, input::Introduced{.info = {.name = id == 1 ? "step" : "other", .instructions = 20}},
                   0);
    }
  }

  [[nodiscard]] FunctionPolicy& step() const { return *policy.function(1); }

  void set(std::string_view key_equals_value) {
    std::vector<SettingChange> changes = policy.changes();
    add_changes(changes, {Assignment::parse(key_equals_value)}, Origin::live);
    policy.apply(0, input::Configured{changes}, now_ns);
  }

  void capture(EntryId id, Pattern pattern = {.nodes = 10}, FunctionId function = 1) {
    policy.apply(function, input::Captured{id, std::make_shared<Pattern>(std::move(pattern)), 50'000},
                 now_ns);
  }

  void add_compiled(EntryId id, int64_t nodes = 10, int64_t bytes = 100, FunctionId function = 1) {
    capture(id, {.nodes = nodes}, function);
    policy.apply(function, input::Compiled{id, true, bytes}, now_ns);
  }

  [[nodiscard]] Compile when_to_compile(EntryId id, uint16_t flags = Call::miss) const {
    return step().when_to_compile(
        {.start_ns = now_ns, .entry = id, .size_class = size_class, .flags = flags});
  }

  /// Makes calls as the policy routes them: "g" and "e", in capitals for samples.
  std::string call(EntryId id, int times, int64_t graph_ns = 100, int64_t eager_ns = 200,
                   uint16_t flags = 0) {
    std::string sides;
    for (int round = 0; round < times; ++round) {
      Call one{.start_ns = now_ns,
               .entry = id,
               .size_class = size_class,
               .flags = static_cast<uint16_t>(Call::hit | flags)};
      step().begin(one);
      const bool graph = one.has(Call::sent_to_graph);
      if (graph) one.flags |= Call::ran_graph;
      now_ns += one.duration_ns = graph ? graph_ns : eager_ns;
      step().finish(one);
      sides += (graph ? "gG" : "eE")[one.has(Call::sample) ? 1 : 0];
    }
    return sides;
  }

  int64_t now_ns = 0;
  uint8_t size_class = 0;
  std::vector<EntryId> evicted;
  std::vector<std::string> causes;
  std::vector<Side> verdicts;
  Policy policy{[this](FunctionId /*function*/, const Decision& decision) {
    if (const auto* victim = std::get_if<Evicted>(&decision)) {
      evicted.push_back(victim->entry);
      causes.push_back(victim->cause);
    }
    if (const auto* verdict = std::get_if<Decided>(&decision)) verdicts.push_back(verdict->side);
  }};
};

}  // namespace jitscope
