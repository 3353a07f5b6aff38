#include "engine/replay/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "engine/replay/chosen_math.h"
#include "engine/replay/family_search.h"
#include "engine/replay/hindsight.h"
#include "engine/replay/replay.h"
#include "engine/replay/what_if.h"

namespace jitscope::replay {
namespace {

/// What was set for all functions, at any time or at the end.
struct RecordedSettings {
  std::set<std::string> names;
  Settings last;

  explicit RecordedSettings(const Recording& recording) {
    for (const Journaled& journaled : recording.journal) {
      const auto* configured = std::get_if<input::Configured>(&journaled.input);
      if (configured == nullptr) continue;
      for (const SettingChange& change : configured->changes) names.insert(change.assignment.name);
      last = resolve_settings(configured->changes, "", "");
    }
  }
};

/// Takes bytes from wherever they cost the least time, until all families fit at once.
void fit_into(int64_t budget, std::deque<FamilySearch>& searches) {
  const auto held_bytes = [&] {
    int64_t bytes = 0;
    for (const FamilySearch& search : searches) bytes += search.best().outcome.peak_bytes;
    return bytes;
  };
  if (held_bytes() <= budget) return;
  std::vector<std::optional<FamilySearch::Trial>> offers;
  offers.reserve(searches.size());
  for (FamilySearch& search : searches) offers.push_back(search.find_smaller());
  while (held_bytes() > budget) {
    const int64_t excess = held_bytes() - budget;
    size_t cheapest = searches.size();
    double lowest_price = 0;
    for (size_t family = 0; family < searches.size(); ++family) {
      const std::optional<FamilySearch::Trial>& offer = offers[family];
      if (!offer) continue;
      const Outcome& now = searches[family].best().outcome;
      const double price = static_cast<double>(offer->outcome.self_ns - now.self_ns) /
                           static_cast<double>(std::min(excess, now.peak_bytes - offer->outcome.peak_bytes));
      if (cheapest < searches.size() && price >= lowest_price) continue;
      cheapest = family;
      lowest_price = price;
    }
    if (cheapest == searches.size()) return;
    searches[cheapest].accept(std::move(offers[cheapest]).value_or(searches[cheapest].best()));
    offers[cheapest] = searches[cheapest].find_smaller();
  }
}

void note_limits(const Model& model, const Family::Member& member, std::vector<std::string>& notes) {
  const FunctionId id = member.ids[0];
  const auto recorded = model.recording.functions.find(id);
  if (recorded == model.recording.functions.end() || recorded->second.calls < 2) return;
  const std::string& name = recorded->second.name;
  std::vector<DeviceTimes::Visit> left_out;
  const CallTimes::Summary& times = model.times.of(id, devices_to_try(model, member, &left_out)[0]);
  for (const auto& [device, coverage] : left_out) {
    notes.push_back(
        fmt::format("{}: {} was not considered, because it was timed on the like of only {:.0f}% of the work",
                    name, device.name(), 100 * coverage));
  }
  if (!times.has_ratio && !times.is_idle() && member.advice.verdicts.empty() &&
      member.advice.settings.empty()) {
    notes.push_back(
        fmt::format("{}: no signature was timed on both sides, so it has no verdict; that takes repeated "
                    "calls in mode=auto",
                    name));
  }
  for (const Assignment& own : member.own_settings) {
    notes.push_back(fmt::format("{}: its decorator sets {}={}, which a profile does not override", name,
                                own.name, own.value));
  }
}

}  // namespace

Tuning tune(const Recording& recording, std::optional<int64_t> memory_budget, const TuningProgress& progress,
            std::stop_token stop) {
  Model model(recording);
  model.stop = std::move(stop);
  const RecordedSettings recorded(recording);
  Tuning tuning{.profile = {.hardware = recording.hardware, .schedules = recording.schedules},
                .notes = gaps_in(recording)};
  std::vector<Assignment>& shared = tuning.profile.settings;
  // The verdicts rest on these.
  for (const char* name : {"adj_coef", "threads"}) {
    const SettingInfo& setting = setting_named(name);
    if (setting.format(recorded.last) != setting.format({})) {
      shared.push_back({name, setting.format(recorded.last)});
    }
  }
  if (memory_budget) shared.push_back({"limit_bytes", std::to_string(*memory_budget)});

  const std::vector<Family> families = families_in(recording);
  size_t total = 0;
  for (const Family& family : families) total += family.members.size();
  size_t done = 0;
  std::deque<FamilySearch> searches;
  for (const Family& family : families) {
    for (size_t member = 0; member < family.members.size(); ++member) {
      progress(done++, total, family.members[member].name);
      if (member == 0) searches.emplace_back(model, family, shared, recorded.last.adj_coef);
      searches.back().improve(member);
      note_limits(model, family.members[member], tuning.notes);
    }
  }
  if (memory_budget) fit_into(*memory_budget, searches);
  for (const FamilySearch& search : searches) {
    search.add_to(tuning.profile, recorded.names);
    tuning.replays += search.replays();
  }
  keep_chosen_math(recording, tuning.profile);

  tuning.predicted = what_if(model, {.profile = tuning.profile, .drops_narrow_changes = true});
  std::ranges::stable_sort(tuning.predicted.functions, std::greater(),
                           [](const Outcome::Function& function) { return function.stats.self_seconds; });
  for (const Call& call : recording.calls) tuning.recorded_ns += call.duration_ns - call.children_ns;
  tuning.hindsight_ns = std::min(best_in_hindsight_ns(model), tuning.predicted.self_ns);
  return tuning;
}

}  // namespace jitscope::replay
