#include "engine/replay/what_if.h"

#include <algorithm>
#include <cmath>

namespace jitscope::replay {
namespace {

/// What a recording costs outside the calls, as measured: its start and end, and the share of sampling and
/// writing. The margins also allow for what the program's threads lose to a compile beside them.
constexpr Estimate start_and_end{35'000'000, 25'000'000};
constexpr double share_of_recording = 0.02;
constexpr double margin_of_recording = 0.04;
/// Once a decision changes, those after it come at other times.
constexpr double margin_of_a_rerun = 0.01;

int64_t share_of(double share, int64_t time_ns) { return std::llround(share * static_cast<double>(time_ns)); }

const Outcome::Function* find_in(const Outcome& outcome, FunctionId id) {
  const auto found = std::ranges::find(outcome.functions, id, &Outcome::Function::id);
  return found == outcome.functions.end() ? nullptr : &*found;
}

std::set<FunctionId> find_unchanged(Model& model, const Variation& variation) {
  std::set<FunctionId> all;
  for (const auto& [id, stats] : model.recording.functions) all.insert(id);
  if (!variation.matters_to(model.recording)) return all;
  if (!model.unvaried) model.unvaried = simulate(model, {}, all);
  for (const Outcome::Function& function : simulate(model, variation, all).functions) {
    const Outcome::Function* before = find_in(*model.unvaried, function.id);
    if (before == nullptr || before->course != function.course) all.erase(function.id);
  }
  return all;
}

/// Where `auto` goes on deciding by itself, the simulation errs as it does with nothing varied, so that error
/// is taken off.
void correct_own_error(Model& model, const std::set<FunctionId>& unchanged, Outcome& outcome) {
  const auto is_simulated = [&](const Outcome::Function& each) { return !unchanged.contains(each.id); };
  const auto keeps_its_rules = [&](const Outcome::Function& each) {
    return !is_simulated(each) || each.is_left_to_auto;
  };
  if (std::ranges::none_of(outcome.functions, is_simulated) ||
      !std::ranges::all_of(outcome.functions, keeps_its_rules)) {
    return;
  }
  const Outcome unvaried = simulate(model, {}, unchanged);
  if (!std::ranges::all_of(unvaried.functions, keeps_its_rules)) return;
  for (Outcome::Function& function : outcome.functions) {
    const Outcome::Function* before = find_in(unvaried, function.id);
    if (before == nullptr) continue;
    FunctionStats& stats = function.stats;
    const double error_seconds =
        std::min(stats.self_seconds,
                 before->stats.self_seconds - model.recording.functions.at(function.id).self_seconds);
    const auto error_ns = static_cast<int64_t>(std::clamp(error_seconds, -1e9, 1e9) * 1e9);
    stats.self_seconds -= error_seconds;
    stats.total_seconds = std::max(stats.self_seconds, stats.total_seconds - error_seconds);
    function.saved.ns += error_ns;
    outcome.self_ns -= error_ns;
  }
  const int64_t error_ns = std::min(outcome.duration_ns, unvaried.duration_ns - model.recording.duration_ns);
  outcome.duration_ns -= error_ns;
  outcome.saved += {error_ns, std::abs(error_ns) / 2};
  outcome.margin_ns += std::abs(error_ns) / 2;
}

}  // namespace

Outcome what_if(Model& model, const Variation& variation, Witness* witness) {
  const std::set<FunctionId> unchanged = find_unchanged(model, variation);
  Outcome outcome = simulate(model, variation, unchanged, witness);
  correct_own_error(model, unchanged, outcome);
  if (unchanged.size() < model.recording.functions.size()) {
    outcome.margin_ns += share_of(margin_of_a_rerun, outcome.duration_ns);
  }
  outcome.saved += {-start_and_end.ns - share_of(share_of_recording, outcome.duration_ns),
                    start_and_end.margin_ns + share_of(margin_of_recording, outcome.duration_ns)};
  return outcome;
}

Estimate gain_of(const Outcome& outcome, const Recording& recording) {
  return {recording.duration_ns - outcome.duration_ns, outcome.margin_ns};
}

}  // namespace jitscope::replay
