#include "views/models/session_snapshot.h"

#include <algorithm>

#include "engine/policy/settings_store.h"

namespace jitscope::views {

const FunctionStats* SessionSnapshot::selectedStats() const {
  const auto found = std::ranges::find(functions, selected, &storage::FunctionRow::id);
  return found == functions.end() ? nullptr : &found->stats;
}

Settings SessionSnapshot::settingsFor(const FunctionStats* function) const {
  std::vector<SettingChange> changes(settings.size());
  std::ranges::transform(settings, changes.begin(), &storage::TimedSetting::change);
  return function == nullptr ? resolve_settings(changes, "", "")
                             : resolve_settings(changes, function->module, function->name);
}

}  // namespace jitscope::views
