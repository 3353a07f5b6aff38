#include "views/analysis/chosen_settings.h"

#include <algorithm>

#include "storage/profile/profile_file.h"
#include "views/analysis/sweep.h"

namespace jitscope::views {

Settings settings_under(const storage::History& recorded, const replay::Variation& variation, int64_t time_ns,
                        const storage::FunctionHistory* function, const std::string& device) {
  const std::vector<SettingChange> changes = variation.vary(recorded.changes_until(time_ns));
  const std::optional<Device> on = device.empty() ? std::nullopt : std::optional(Device::named(device));
  if (function == nullptr) return resolve_settings(changes, "", "", {}, {}, on);
  const FunctionStats& stats = function->stats;
  std::vector<Assignment> advised;
  if (variation.profile) {
    for (const Profile::Function& each : variation.profile->functions) {
      if (scope_covers(each.name, stats.module, stats.name)) advised = each.advice.settings;
    }
  }
  return resolve_settings(changes, stats.module, stats.name, {}, advised, on);
}

replay::Variation launch_settings(const storage::History& recorded, const replay::Variation& variation) {
  std::vector<SettingChange> changes = variation.vary(recorded.changes_until(storage::never_ns));
  std::ranges::stable_sort(changes, {}, &SettingChange::origin);
  replay::Variation launch{.profile = variation.profile};
  for (const auto& [assignment, origin] : changes) {
    if (origin == Origin::environment || origin == Origin::command_line || origin == Origin::live) {
      assign(launch.settings, {assignment});
    }
  }
  if (!launch.profile && !recorded.info.profile.empty()) {
    launch.profile = storage::parse_profile(recorded.info.profile);
  }
  return launch;
}

Profile profile_under(const storage::History& recorded, const replay::Variation& variation) {
  const replay::Variation launch = launch_settings(recorded, variation);
  Profile profile = launch.profile.value_or(Profile{});
  for (Assignment each : launch.settings) {
    const std::string scope = std::exchange(each.function, "");
    if (scope.empty()) {
      assign(profile.settings, {each});
      continue;
    }
    // One function may be named with and without its module.
    const auto names_it = [&](const Profile::Function& function) {
      return function.name == scope ||
             std::ranges::any_of(recorded.functions, [&](const storage::FunctionHistory& known) {
               const FunctionStats& stats = known.stats;
               return scope_covers(scope, stats.module, stats.name) &&
                      scope_covers(function.name, stats.module, stats.name);
             });
    };
    if (std::ranges::none_of(profile.functions, names_it)) profile.functions.push_back({scope});
    for (Profile::Function& function : profile.functions) {
      if (names_it(function)) assign(function.advice.settings, {each});
    }
  }
  return profile;
}

}  // namespace jitscope::views
