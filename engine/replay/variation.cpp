#include "engine/replay/variation.h"

#include <algorithm>

namespace jitscope::replay {

std::vector<SettingChange> Variation::vary(std::vector<SettingChange> changes) const {
  std::erase_if(changes, [&](const SettingChange& change) {
    const Assignment& old = change.assignment;
    if (change.origin == Origin::profile) return profile.has_value();
    const auto covers_it = [&](const Assignment& each) {
      return each.name == old.name && (each.function.empty() || each.function == old.function) &&
             (each.device.empty() || each.device == old.device);
    };
    return change.origin >= Origin::command_line &&
           (std::ranges::any_of(settings, covers_it) || (drops_narrow_changes && !old.function.empty()));
  });
  if (profile) add_changes(changes, profile->settings, Origin::profile);
  add_changes(changes, settings, Origin::command_line);
  return changes;
}

Input Variation::vary(const Input& input, const FunctionInfo* function, const Recording& recording) const {
  Input varied = input;
  if (auto* configured = std::get_if<input::Configured>(&varied)) {
    configured->changes = vary(configured->changes);
  }
  if (!profile) return varied;
  if (auto* introduced = std::get_if<input::Introduced>(&varied)) {
    introduced->advice = profile->advice_for(introduced->info, recording.hardware);
  }
  if (auto* advised = std::get_if<input::Advised>(&varied); advised != nullptr && function != nullptr) {
    advised->advice = profile->advice_for(*function, recording.hardware);
  }
  return varied;
}

bool Variation::matters_to(const Recording& recording) const {
  if (profile) return true;
  std::vector<const input::Configured*> configurations;
  std::vector<const input::Introduced*> functions;
  for (const Journaled& journaled : recording.journal) {
    if (const auto* each = std::get_if<input::Configured>(&journaled.input)) configurations.push_back(each);
    if (const auto* each = std::get_if<input::Introduced>(&journaled.input)) functions.push_back(each);
  }
  return !settings.empty() && std::ranges::any_of(configurations, [&](const input::Configured* configured) {
    const std::vector<SettingChange> varied = vary(configured->changes);
    return std::ranges::any_of(functions, [&](const input::Introduced* function) {
      const auto differs = [&](std::optional<Device> on) {
        const auto resolved = [&](const std::vector<SettingChange>& changes) {
          return resolve_settings(changes, function->info.module, function->info.name, function->own_settings,
                                  function->advice.settings, on);
        };
        return resolved(varied) != resolved(configured->changes);
      };
      return differs(std::nullopt) || std::ranges::any_of(recording.devices, differs);
    });
  });
}

}  // namespace jitscope::replay
