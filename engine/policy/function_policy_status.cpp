// The part of FunctionPolicy that puts its state into words.

#include <fmt/format.h>

#include <algorithm>

#include "engine/policy/device_trial.h"
#include "engine/policy/function_policy.h"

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
    return {"mixed", fmt::format("graph wins for {} of {} entries and sizes", wins.graph, verdicts)};
  }
  if (verdicts > 0 && kept == verdicts) return {wins.graph > 0 ? "graph" : "eager", "as the profile says"};
  if (wins.graph > 0) return {"graph", ""};
  if (wins.eager > 0) {
    return {"eager", fmt::format("graph time × {:g} is above eager time", 1 + settings.adj_coef)};
  }
  if (settings_.frozen) return {"graph", "frozen, and the profile has no verdict"};
  if (guessed > 0) return {"graph", "its sizes and trip counts say that eager is too slow to try"};

  const auto all = [&](const auto& holds) {
    return std::ranges::all_of(cache_.entries(), [&](const auto& entry) { return holds(*entry); });
  };
  if (all([](const CacheEntry& entry) { return entry.waits_for_children; })) {
    return {"undecided", "waits for the verdicts of the functions that it calls"};
  }
  if (cache_.entries().size() > 1 && all([](const CacheEntry& entry) { return entry.hits == 0; })) {
    return {"eager", "no entry is used twice: each call has a new signature, or limit_count is too low"};
  }
  if (all([](const CacheEntry& entry) { return entry.code == CodeState::absent; }) &&
      !all([](const CacheEntry& entry) { return entry.hits <= 1; })) {
    return {"undecided", "waits its turn, because the program's time for compiling is used up"};
  }
  return {"undecided", "needs more calls for a verdict"};
}

std::optional<FunctionStatus> FunctionPolicy::status_on_its_device() const {
  if (settings_.mode == Mode::eager) return FunctionStatus{"eager", "mode is eager"};
  if (!uses_graphs()) {
    return FunctionStatus{"eager",
                          fmt::format("its {} instructions are under min_instructions", info_.instructions)};
  }
  if (std::ranges::all_of(cache_.entries(),
                          [](const auto& entry) { return entry->code == CodeState::failed; })) {
    return std::nullopt;
  }
  if (settings_.mode == Mode::graph) return FunctionStatus{"graph", "mode is graph"};
  FunctionStatus status = status_from_verdicts();
  if (has_ever_stopped_) {
    status = {status.verdict == "undecided" ? "eager" : status.verdict,
              "stopped compiling for new signatures, because it was not paying back"};
  }
  return status;
}

std::optional<FunctionStatus> FunctionPolicy::status() const {
  std::optional<FunctionStatus> status = status_on_its_device();
  if (status && trial_) {
    status->reason = trial_->summary() + (status->reason.empty() ? "" : "; ") + status->reason;
  }
  return status;
}

}  // namespace jitscope
