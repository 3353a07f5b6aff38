#include "engine/replay/build_costs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "engine/core/hash.h"
#include "engine/records/tally.h"

namespace jitscope::replay {
namespace {

constexpr BuildCost rule_of_thumb{.capture_ns = 200'000, .compile_ns = 5'000'000, .nodes = 20, .bytes = 8192};
constexpr int64_t usual_setup_ns = 30'000'000;
/// An empty graph costs as much as this many more nodes.
constexpr int64_t fixed_nodes = 20;

struct Build {
  FunctionId function = 0;
  PatternPtr pattern;
  BuildCost cost;
  bool was_compiled = false;
  int64_t waited_ns = 0;
};

/// In the order of their capture.
std::map<EntryId, Build> collect_builds(const Recording& recording, std::map<Device, int64_t>& setup_ns,
                                        std::map<Device, EntryId>& first_compiled) {
  std::map<EntryId, Build> builds;
  std::map<Device, int64_t> setups;
  const auto add_setup = [&](const Build& build, int64_t own_ns) {
    setup_ns[build.pattern->device] += own_ns;
    setups[build.pattern->device] += own_ns > 0 ? 1 : 0;
  };
  for (const auto& [tick, time_ns, function, input] : recording.journal) {
    if (const auto* captured = std::get_if<input::Captured>(&input)) {
      builds[captured->entry] = {function,
                                 captured->pattern,
                                 {.capture_ns = captured->duration_ns, .nodes = captured->pattern->nodes}};
    }
    if (const auto* compiled = std::get_if<input::Compiled>(&input);
        compiled != nullptr && builds.contains(compiled->entry)) {
      Build& build = builds[compiled->entry];
      build.was_compiled = true;
      build.waited_ns = compiled->waited_ns;
      build.cost.compile_ns = compiled->duration_ns - compiled->setup_ns;
      build.cost.bytes = compiled->bytes;
      build.cost.compiles = compiled->succeeded;
      add_setup(build, compiled->setup_ns);
      if (compiled->setup_ns > 0) first_compiled.emplace(build.pattern->device, compiled->entry);
    }
    if (const auto* grew = std::get_if<input::Grew>(&input);
        grew != nullptr && builds.contains(grew->entry)) {
      BuildCost& cost = builds[grew->entry].cost;
      cost.later_ns += grew->duration_ns - grew->setup_ns;
      cost.later_nodes += grew->nodes;
      cost.later_bytes += grew->bytes;
      add_setup(builds[grew->entry], grew->setup_ns);
    }
  }
  // Each process loads the compiler for itself.
  for (const auto& [device, count] : setups) {
    setup_ns[device] /= std::max<int64_t>(1, std::min(count, std::ssize(recording.processes)));
  }
  // The caller also waited for the failed guards and the bookkeeping.
  for (const Call& call : recording.calls) {
    const auto found = call.has(Call::miss) ? builds.find(call.entry) : builds.end();
    if (found == builds.end() || found->second.cost.later_ns > 0) continue;
    Build& build = found->second;
    build.cost.capture_ns = std::max(build.cost.capture_ns, call.overhead_ns - build.waited_ns);
  }
  return builds;
}

/// The compiler's first job finds all of its code cold. Gives what that cost on top.
int64_t take_off_cold_start(std::map<EntryId, Build>& builds, EntryId first_compiled) {
  const auto first = builds.find(first_compiled);
  if (first == builds.end()) return 0;
  std::vector<int64_t> others_ns;
  for (const auto& [entry, build] : builds) {
    if (entry != first_compiled && build.was_compiled && build.function == first->second.function &&
        build.pattern->device == first->second.pattern->device) {
      others_ns.push_back(build.cost.compile_ns);
    }
  }
  if (others_ns.empty()) return 0;
  const int64_t excess_ns = std::max<int64_t>(0, first->second.cost.compile_ns - median(others_ns));
  first->second.cost.compile_ns -= excess_ns;
  return excess_ns;
}

/// Keys that ever more entries share, all but the last of one function. Code for free sizes takes longer to
/// compile.
std::array<uint64_t, 6> likenesses_of(FunctionId function, const Pattern& pattern) {
  const bool is_wide = std::ranges::any_of(
      pattern.symbols, [](const Symbol& symbol) { return symbol.is_free && !symbol.is_number(); });
  const uint64_t device = hash_of(pattern.device.code());
  const uint64_t owner = hash_of(device, function);
  return {identity_of(function, pattern),
          hash_of(owner, is_wide, pattern.kind),
          hash_of(owner, is_wide),
          hash_of(pattern.kind, owner),
          owner,
          device};
}

}  // namespace

uint64_t identity_of(FunctionId function, const Pattern& pattern) {
  // A sum, because the order of the symbols depends on the way that capture took.
  uint64_t sum = hash_of(function, pattern.device.code());
  for (const Fact& fact : pattern.facts) {
    if (fact.is_tested && !fact.is_computed) sum += hash_of(fact.subject, fact.value);
  }
  for (const Symbol& symbol : pattern.symbols) {
    sum += hash_of(symbol.subject, symbol.is_free, symbol.is_free ? symbol.same_as : symbol.value);
  }
  return sum;
}

BuildCosts::BuildCosts(const Recording& recording) {
  for (const Journaled& journaled : recording.journal) {
    if (const auto* abandoned = std::get_if<input::Abandoned>(&journaled.input)) {
      int64_t& longest_ns = abandoned_ns_[journaled.function];
      longest_ns = std::max(longest_ns, abandoned->duration_ns);
    }
  }
  std::map<Device, EntryId> first_compiled;
  std::map<EntryId, Build> builds = collect_builds(recording, setup_ns_, first_compiled);
  for (const auto& [device, entry] : first_compiled) setup_ns_[device] += take_off_cold_start(builds, entry);
  for (const auto& [entry, build] : builds) {
    std::vector<Sum*> sums{&all_};
    for (const uint64_t key : likenesses_of(build.function, *build.pattern)) sums.push_back(&sums_[key]);
    for (Sum* sum : sums) {
      ++sum->captures;
      sum->total.capture_ns += build.cost.capture_ns;
      sum->total.nodes = build.cost.nodes;
      if (!build.was_compiled) continue;
      ++sum->compiles;
      sum->compiled_nodes += build.cost.nodes;
      sum->total.compile_ns += build.cost.compile_ns;
      sum->total.bytes += build.cost.bytes;
      sum->total.later_ns += build.cost.later_ns;
      sum->total.later_nodes += build.cost.later_nodes;
      sum->total.later_bytes += build.cost.later_bytes;
      sum->total.compiles = build.cost.compiles;
    }
  }
}

int64_t BuildCosts::setup_ns(Device device) const {
  const auto found = setup_ns_.find(device);
  return found == setup_ns_.end() ? usual_setup_ns : found->second;
}

BuildCost BuildCosts::of(FunctionId function, const Pattern& pattern) const {
  std::vector<Sum> nearest_first;
  for (const uint64_t key : likenesses_of(function, pattern)) {
    const auto found = sums_.find(key);
    nearest_first.push_back(found == sums_.end() ? Sum{} : found->second);
  }
  nearest_first.insert(nearest_first.end(), {all_, {rule_of_thumb, 1, 1, rule_of_thumb.nodes}});
  const Sum& same = nearest_first[0];
  const Sum& captured = *std::ranges::find_if(nearest_first, [](const Sum& sum) { return sum.captures > 0; });
  const auto compiled = std::ranges::find_if(nearest_first, [](const Sum& sum) { return sum.compiles > 0; });

  // Entries that differ only in the way that such a number takes have one identity.
  const bool has_free_number = std::ranges::any_of(
      pattern.symbols, [](const Symbol& symbol) { return symbol.is_free && symbol.is_number(); });
  BuildCost cost{.capture_ns = captured.total.capture_ns / captured.captures,
                 .nodes = same.captures > 0 && !has_free_number ? same.total.nodes : pattern.nodes,
                 .compiles = same.total.compiles,
                 .is_estimate = same.captures == 0};
  if (const auto abandoned = abandoned_ns_.find(function);
      cost.is_estimate && abandoned != abandoned_ns_.end()) {
    cost.capture_ns = std::max(cost.capture_ns, 2 * abandoned->second);
    cost.was_abandoned = true;
  }
  const double size = static_cast<double>(cost.nodes + fixed_nodes) /
                      static_cast<double>(compiled->compiled_nodes + fixed_nodes * compiled->compiles);
  cost.compile_ns = std::llround(static_cast<double>(compiled->total.compile_ns) * size);
  cost.bytes = std::llround(static_cast<double>(compiled->total.bytes) * size);
  const bool is_of_the_function = nearest_first.end() - compiled > 3;
  if (is_of_the_function) {
    cost.later_ns = compiled->total.later_ns / compiled->compiles;
    cost.later_nodes = compiled->total.later_nodes / compiled->compiles;
    cost.later_bytes = compiled->total.later_bytes / compiled->compiles;
  }
  return cost;
}

}  // namespace jitscope::replay
