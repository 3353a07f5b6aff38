#include "engine/policy/settings_store.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "engine/core/errors.h"
#include "engine/policy/event_log.h"

namespace jitscope {

std::string_view name_of(Origin origin) {
  constexpr std::array<std::string_view, 4> names{"environment", "program", "command line", "live"};
  return names[static_cast<size_t>(origin)];
}

bool scope_covers(std::string_view scope, std::string_view module, std::string_view function) {
  return scope.empty() || scope == function || scope == std::string(module) + "." + std::string(function);
}

Settings resolve_settings(std::vector<SettingChange> changes, std::string_view module,
                          std::string_view function, const std::vector<Assignment>& own) {
  for (const Assignment& assignment : own) {
    changes.push_back({{assignment.name, assignment.value, std::string(function)}, Origin::program});
  }
  std::ranges::stable_sort(changes, {}, [](const SettingChange& change) {
    return std::pair(!change.assignment.function.empty(), change.origin);
  });
  Settings settings;
  for (const auto& [assignment, origin] : changes) {
    if (scope_covers(assignment.function, module, function)) assignment.apply_to(settings);
  }
  return settings;
}

std::vector<Assignment> assignments_from_environment() {
  std::vector<Assignment> found;
  for (const SettingInfo& setting : setting_table()) {
    std::string variable = "JITSCOPE_" + std::string(setting.name);
    std::ranges::transform(variable, variable.begin(),
                           [](unsigned char letter) { return std::toupper(letter); });
    const char* value = std::getenv(variable.c_str());
    try {
      if (value != nullptr && *value != '\0') found.push_back(Assignment::checked(setting.name, value));
    } catch (const UserError& error) {
      throw UserError("in the environment variable " + variable + ": " + error.what());
    }
  }
  return found;
}

SettingsStore& SettingsStore::shared() {
  static SettingsStore* const store = [] {
    const auto unlock = [] { shared().mutex_.unlock(); };
    pthread_atfork([] { shared().mutex_.lock(); }, unlock, unlock);
    return new SettingsStore;
  }();
  return *store;
}

void SettingsStore::assign(const std::vector<Assignment>& assignments, Origin origin) {
  {
    const std::scoped_lock lock(mutex_);
    for (const Assignment& assignment : assignments) {
      std::erase_if(changes_, [&](const SettingChange& old) {
        return old.origin == origin && old.assignment.name == assignment.name &&
               old.assignment.function == assignment.function;
      });
      changes_.push_back({assignment, origin});
    }
    ++version_;
  }
  for (const Assignment& assignment : assignments) {
    EventLog::shared().post(0, SettingChange{assignment, origin});
  }
}

std::vector<SettingChange> SettingsStore::changes() const {
  const std::scoped_lock lock(mutex_);
  return changes_;
}

}  // namespace jitscope
