#include "engine/replay/family_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>
#include <map>
#include <utility>

namespace jitscope::replay {
namespace {

constexpr std::array<std::string_view, 5> searched{"device", "mode", "limit_count", "eviction",
                                                   "dynamic_after"};
/// More entries than this make a lookup dear, which the model does not know.
constexpr int64_t roomy_limit = 256;
/// Each has to be tried on its own.
constexpr size_t most_symbols_tried = 8;
/// Leaving a default must gain something, and going back to one may lose a little.
constexpr double must_gain = 0.99;
constexpr double may_lose = 1.005;
/// Unlike auto, a fixed mode cannot follow a program that changes.
constexpr double must_gain_for_a_mode = 0.98;
constexpr double least_coverage = 0.9;

void make_eager(FamilySearch::Choice& choice) {
  choice = {
      .settings = {.mode = Mode::eager, .device = choice.settings.device, .devices = choice.settings.devices},
      .may_choose_mode = true};
}

Profile::Function profile_of(const Family::Member& member, const FamilySearch::Choice& choice) {
  Profile::Function function{member.name, member.code};
  if (choice.settings.mode != Mode::eager) {
    std::ranges::set_union(choice.widen, member.later_symbols, std::back_inserter(function.advice.widen));
  }
  if (choice.settings.mode != Mode::eager) function.advice.verdicts = choice.verdicts;
  for (const std::string_view name : searched) {
    function.advice.settings.push_back(
        {std::string(name), setting_named(name).format(choice.settings), member.name});
  }
  return function;
}

bool sets(const std::vector<Assignment>& settings, std::string_view name) {
  return std::ranges::count(settings, name, &Assignment::name) > 0;
}

bool was_let_go(const Model& model, const Family::Member& member) {
  return std::ranges::any_of(member.ids, [&](FunctionId id) {
    const auto found = model.recording.functions.find(id);
    return found != model.recording.functions.end() && found->second.is_partial;
  });
}

/// It has run graphs, or takes time and has yet to be tried.
bool may_yet_gain(const Model& model, const Family::Member& member) {
  constexpr double least_share = 0.01;
  return std::ranges::any_of(member.ids, [&](FunctionId id) {
    const auto found = model.recording.functions.find(id);
    if (found == model.recording.functions.end()) return false;
    const FunctionStats& stats = found->second;
    return stats.graph_calls > 0 ||
           (stats.verdict == Verdict::undecided &&
            stats.self_seconds * 1e9 > least_share * static_cast<double>(model.recording.duration_ns));
  });
}

/// Room for everything, and every input. What a loaded profile kept from being timed stays as it had it.
FamilySearch::Choice first_choice(const Model& model, const Family::Member& member, Device device,
                                  double adj_coef) {
  FamilySearch::Choice choice{.settings = {.limit_count = roomy_limit}};
  Assignment{"device", device.name()}.apply_to(choice.settings);
  bool ran_graphs = false;
  for (const FunctionId id : member.ids) {
    const CallTimes::Summary& times = model.times.of(id, device);
    choice.widen.merge(model.captures.varying_symbols(id));
    ran_graphs = ran_graphs || times.was_timed.graph;
    // Two functions of one name may be nothing alike.
    if (member.code.size() > 1) continue;
    choice.may_choose_mode = choice.may_choose_mode || times.is_idle() || times.has_ratio;
    if (choice.verdicts.empty()) choice.verdicts = model.times.verdicts(id, adj_coef);
  }
  // Only `auto` can let a function go, and the recording says too little of the calls that it then made.
  choice.may_choose_mode = choice.may_choose_mode && !was_let_go(model, member);
  for (const KeptVerdict& old : member.advice.verdicts) {
    const auto replaces_it = [&](const KeptVerdict& each) {
      return each.kind == old.kind && each.size_class == old.size_class && each.device == old.device;
    };
    if (std::ranges::none_of(choice.verdicts, replaces_it)) choice.verdicts.push_back(old);
  }
  if (choice.may_choose_mode) return choice;
  if (ran_graphs && !was_let_go(model, member)) choice.settings.mode = Mode::graph;
  for (const Assignment& old : member.advice.settings) {
    if (old.name == "mode") old.apply_to(choice.settings);
  }
  return choice;
}

}  // namespace

std::vector<Device> devices_to_try(const Model& model, const Family::Member& member,
                                   std::vector<DeviceTimes::Visit>* left_out) {
  std::map<Device, double> coverages;
  double best = 0;
  for (const FunctionId id : member.ids) {
    for (const auto& [device, coverage] : model.times.visits(id)) {
      best = std::max(best, coverages[device] += coverage / static_cast<double>(member.ids.size()));
    }
  }
  std::vector<Device> devices;
  for (const auto& [device, coverage] : coverages) {
    if (coverage >= least_coverage * best) {
      devices.push_back(device);
    } else if (left_out != nullptr) {
      left_out->push_back({device, coverage});
    }
  }
  // With the CPU as its setting, a function follows its tensors.
  if (devices.empty()) devices.emplace_back();
  return devices;
}

FamilySearch::FamilySearch(Model& model, const Family& family, std::vector<Assignment> shared,
                           double adj_coef)
    : model_(model), family_(family), shared_(std::move(shared)), adj_coef_(adj_coef) {
  std::vector<Choice> choices;
  choices.reserve(family.members.size());
  for (const Family::Member& member : family.members) {
    choices.push_back(first_choice(model, member, devices_to_try(model, member)[0], adj_coef));
  }
  best_ = run(std::move(choices), INT64_MAX);
}

FamilySearch::Trial FamilySearch::run(std::vector<Choice> choices, int64_t most_ns) {
  Variation variation{.profile = Profile{.settings = shared_}, .drops_narrow_changes = true};
  for (size_t member = 0; member < choices.size(); ++member) {
    variation.profile->functions.push_back(profile_of(family_.members[member], choices[member]));
  }
  ++replays_;
  return {std::move(choices), simulate_briefly(model_, variation, family_.steps, most_ns)};
}

template <class Change>
bool FamilySearch::try_out(size_t member, double ratio, const Change& change) {
  std::vector<Choice> choices = best_.choices;
  change(choices[member]);
  const auto most_ns = static_cast<int64_t>(ratio * static_cast<double>(best_.outcome.self_ns));
  Trial trial = run(std::move(choices), most_ns);
  // What both have moved errs alike in both. A gain that the rest could explain is no reason for a change.
  const int64_t margin_ns = ratio < 1 ? std::abs(trial.outcome.margin_ns - best_.outcome.margin_ns) : 0;
  if (trial.outcome.self_ns > most_ns ||
      (ratio < 1 && trial.outcome.self_ns + margin_ns >= best_.outcome.self_ns)) {
    return false;
  }
  best_ = std::move(trial);
  return true;
}

template <class Measure>
int64_t FamilySearch::largest(size_t member, const Measure& measure) const {
  int64_t most = 0;
  for (const Outcome::Function& function : best_.outcome.functions) {
    if (std::ranges::count(family_.members[member].ids, function.id) > 0) {
      most = std::max(most, measure(function));
    }
  }
  return most;
}

void FamilySearch::improve(size_t member) {
  const Family::Member& own = family_.members[member];
  improve_on_its_device(member);
  if (sets(own.own_settings, "device")) return;
  const std::vector<Device> devices = devices_to_try(model_, own);
  for (const Device device : std::span(devices).subspan(1)) {
    std::vector<Choice> choices = best_.choices;
    choices[member] = first_choice(model_, own, device, adj_coef_);
    Trial before = std::exchange(best_, run(std::move(choices), INT64_MAX));
    improve_on_its_device(member);
    if (static_cast<double>(best_.outcome.self_ns) >
        must_gain * static_cast<double>(before.outcome.self_ns)) {
      best_ = std::move(before);
    }
  }
}

void FamilySearch::improve_on_its_device(size_t member) {
  const auto choice = [&]() -> Choice& { return best_.choices[member]; };
  if (choice().may_choose_mode) {
    const auto is_eager = [](const KeptVerdict& verdict) { return verdict.side == Side::eager; };
    const bool always_loses = std::ranges::all_of(choice().verdicts, is_eager) && !choice().verdicts.empty();
    try_out(member, must_gain_for_a_mode, [](Choice& each) { each.settings.mode = Mode::graph; });
    // Guards cost something even where eager serves, which the model does not know.
    if (!family_.members[member].is_inlined &&
        try_out(member, always_loses ? may_lose : must_gain_for_a_mode, make_eager)) {
      return;
    }
  }
  // Code for a fixed size is no slower, so an input must save something. Without times, there is no telling.
  if (choice().settings.mode == Mode::graph || choice().may_choose_mode) {
    const std::set<std::string> varying = choice().widen;
    const bool needs_none =
        varying.size() > 1 && try_out(member, may_lose, [](Choice& each) { each.widen.clear(); });
    for (const std::string& symbol : varying) {
      if (!needs_none && varying.size() <= most_symbols_tried) {
        try_out(member, may_lose, [&](Choice& each) { each.widen.erase(symbol); });
      }
    }
  }
  const auto entries = [](const Outcome::Function& function) { return function.peak_entries; };
  if (largest(member, entries) > 2) {
    try_out(member, must_gain, [](Choice& each) { each.settings.dynamic_after = 1; });
  }
  if (largest(member, [](const Outcome::Function& function) { return function.stats.evictions; }) > 0) {
    for (const EvictionRule rule : {EvictionRule::least_recent, EvictionRule::cheapest}) {
      try_out(member, must_gain, [&](Choice& each) { each.settings.eviction = rule; });
    }
  }
  const int64_t usual_limit = Settings().limit_count;
  const int64_t needed = largest(member, entries);
  if (needed <= usual_limit) {
    choice().settings.limit_count = usual_limit;
  } else if (!try_out(member, may_lose, [&](Choice& each) { each.settings.limit_count = usual_limit; })) {
    // With room for a few signatures that the recording did not see.
    choice().settings.limit_count = std::min(
        roomy_limit, static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(needed + needed / 4))));
  }
}

std::optional<FamilySearch::Trial> FamilySearch::find_smaller() {
  std::optional<Trial> found;
  const auto consider = [&](size_t member, const auto& change) {
    std::vector<Choice> choices = best_.choices;
    change(choices[member]);
    const int64_t most_ns = found ? found->outcome.self_ns - 1 : INT64_MAX;
    Trial trial = run(std::move(choices), most_ns);
    if (trial.outcome.self_ns <= most_ns && trial.outcome.peak_bytes < best_.outcome.peak_bytes) {
      found = std::move(trial);
    }
  };
  for (size_t member = 0; member < best_.choices.size(); ++member) {
    if (best_.choices[member].may_choose_mode && !family_.members[member].is_inlined) {
      consider(member, make_eager);
    }
    if (best_.choices[member].settings.mode == Mode::eager) continue;
    consider(member, [&](Choice& each) {
      for (const FunctionId id : family_.members[member].ids) {
        each.widen.merge(model_.captures.varying_symbols(id));
      }
    });
    const int64_t entries =
        largest(member, [](const Outcome::Function& function) { return function.peak_entries; });
    for (const EvictionRule rule :
         {EvictionRule::least_used, EvictionRule::least_recent, EvictionRule::cheapest}) {
      if (entries <= 1) break;
      consider(member, [&](Choice& each) {
        each.settings.limit_count = entries * 3 / 4;
        each.settings.eviction = rule;
        if (each.may_choose_mode) each.settings.mode = Mode::automatic;
      });
    }
  }
  return found;
}

void FamilySearch::add_to(Profile& profile, const std::set<std::string>& to_override) const {
  for (size_t member = 0; member < best_.choices.size(); ++member) {
    const Choice& choice = best_.choices[member];
    Profile::Function function = profile_of(family_.members[member], choice);
    std::erase_if(function.advice.settings, [&](const Assignment& each) {
      const Family::Member& own = family_.members[member];
      if (sets(own.own_settings, each.name)) return true;
      if (each.name == "mode" && !choice.may_choose_mode && !sets(own.advice.settings, "mode")) return true;
      // The CPU is a choice too, where there was another.
      if (each.name == "device" && model_.recording.devices.size() > 1) return false;
      return each.value == setting_named(each.name).format({}) && !to_override.contains(each.name);
    });
    const Advice& advice = function.advice;
    // `run` touches only what the profile names.
    const Family::Member& named = family_.members[member];
    const bool has_advice = !advice.settings.empty() || !advice.widen.empty() || !advice.verdicts.empty();
    if (was_let_go(model_, named) ? !advice.verdicts.empty() || !named.advice.settings.empty()
                                  : has_advice || may_yet_gain(model_, named)) {
      profile.functions.push_back(std::move(function));
    }
  }
}

}  // namespace jitscope::replay
