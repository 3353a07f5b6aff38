// The part of FunctionPolicy that says what serves the function, and why.

#include <fmt/format.h>

#include <algorithm>

#include "engine/policy/device_trial.h"
#include "engine/policy/function_policy.h"
#include "engine/reasons/why.h"

namespace jitscope {

FunctionStatus FunctionPolicy::status_from_verdicts() const {
  BySide<int> wins;
  int guessed = 0;
  int kept = 0;
  // Only the device of the entry that was used last has a say.
  const Settings& settings = settings_for(*cache_.entries()[0]);
  for (const auto& entry : cache_.entries()) {
    if (entry->pattern->device != settings.device) continue;
    for (const Contest& contest : entry->contests) {
      if (contest.rests_on_the_guess(settings)) ++guessed;
      if (!contest.verdict()) continue;
      ++wins[contest.verdict()->side];
      if (contest.verdict()->basis == Decided::Basis::profile) ++kept;
    }
  }
  const int verdicts = wins.graph + wins.eager;
  if (wins.graph > 0 && wins.eager > 0) {
    return {Verdict::mixed, {Reason(Why::graph_wins_in_part, wins.graph, verdicts)}};
  }
  if (verdicts > 0 && kept == verdicts) {
    return {wins.graph > 0 ? Verdict::graph : Verdict::eager, {Why::verdict_from_profile}};
  }
  if (wins.graph > 0) return {Verdict::graph};
  if (wins.eager > 0) {
    return {Verdict::eager, {Reason(Why::graph_is_slower, fmt::format("{:g}", 1 + settings.adj_coef))}};
  }
  if (settings_.frozen) return {Verdict::graph, {Why::frozen_without_verdict}};
  if (guessed > 0) return {Verdict::graph, {Why::eager_too_slow_to_try}};

  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(cache_.entries(), [&](const auto& entry) { return holds(*entry); });
  };
  if (all([](const CacheEntry& entry) { return entry.waits_for_children; })) {
    return {Verdict::undecided, {Why::waits_for_callees}};
  }
  if (cache_.entries().size() > 1 && all([](const CacheEntry& entry) { return entry.hits == 0; })) {
    return {Verdict::eager, {Why::no_entry_reused}};
  }
  if (has_put_off_trial_ || (all([](const CacheEntry& entry) { return entry.code == CodeState::absent; }) &&
                             !all([](const CacheEntry& entry) { return entry.hits <= 1; }))) {
    return {Verdict::undecided, {Why::waits_for_budget}};
  }
  return {Verdict::undecided, {Why::needs_more_calls}};
}

std::optional<FunctionStatus> FunctionPolicy::status_on_its_device() const {
  if (settings_.mode == Mode::eager) return FunctionStatus{Verdict::eager, {Why::mode_is_eager}};
  if (!uses_graphs()) {
    return FunctionStatus{Verdict::eager, {Reason(Why::under_min_instructions, info_.instructions)}};
  }
  if (std::ranges::all_of(cache_.entries(),
                          [](const auto& entry) { return entry->code == CodeState::failed; })) {
    return std::nullopt;
  }
  if (settings_.mode == Mode::graph) return FunctionStatus{Verdict::graph, {Why::mode_is_graph}};
  FunctionStatus status = status_from_verdicts();
  if (budget_.has_ever_stopped()) {
    status = {status.verdict == Verdict::undecided ? Verdict::eager : status.verdict, {Why::not_paying_back}};
  }
  return status;
}

std::optional<FunctionStatus> FunctionPolicy::status() const {
  std::optional<FunctionStatus> status = status_on_its_device();
  if (status && trial_) status->reasons.insert(status->reasons.begin(), trial_->summary());
  return status;
}

}  // namespace jitscope
