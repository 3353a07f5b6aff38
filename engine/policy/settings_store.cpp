#include "engine/policy/settings_store.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/core/ascii.h"
#include "engine/core/errors.h"
#include "engine/core/fork.h"
#include "engine/devices/registry.h"
#include "engine/records/event_log.h"
#include "engine/runtime/kept_schedules.h"

namespace jitscope {

void check_runnable(const std::vector<Assignment>& assignments) {
  for (const Assignment& assignment : assignments) {
    if (assignment.name != "device") continue;
    const DeviceList devices = DeviceList::named(assignment.value);
    std::ranges::for_each(devices.all(), require_device);
  }
}

std::vector<Assignment> assignments_from_environment() {
  std::vector<Assignment> found;
  for (const SettingInfo& setting : setting_table()) {
    const std::string variable = "JITSCOPE_" + in_capitals(std::string(setting.name));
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
    on_fork(ForkStage::settings, {[] { shared().mutex_.lock(); }, unlock, unlock});
    return new SettingsStore;
  }();
  return *store;
}

void SettingsStore::assign(const std::vector<Assignment>& assignments, Origin origin) {
  check_runnable(assignments);
  {
    const std::scoped_lock lock(mutex_);
    add_changes(changes_, assignments, origin);
    ++version_;
  }
  for (const Assignment& assignment : assignments) {
    EventLog::shared().post(0, SettingChange{assignment, origin});
  }
  if (origin == Origin::live) tell_listener();
}

void SettingsStore::tell_listener() const {
  if (void (*listener)() = listener_) listener();
}

void SettingsStore::load(Profile profile) {
  try {
    check_runnable(profile.settings);
    for (const Profile::Function& function : profile.functions) check_runnable(function.advice.settings);
  } catch (const UserError& missing) {
    throw UserError(std::string("the profile cannot be used here, because ") + missing.what());
  }
  const auto loaded = std::make_shared<const Profile>(std::move(profile));
  {
    const std::scoped_lock lock(mutex_);
    profile_ = loaded;
    std::erase_if(changes_, [](const SettingChange& old) { return old.origin == Origin::profile; });
  }
  kept_schedules::use(loaded->schedules);
  assign(loaded->settings, Origin::profile);
}

void SettingsStore::command(EntryCommand command) {
  {
    const std::scoped_lock lock(mutex_);
    commands_.push_back(command);
    ++version_;
  }
  tell_listener();
}

std::vector<SettingChange> SettingsStore::changes() const {
  const std::scoped_lock lock(mutex_);
  return changes_;
}

std::shared_ptr<const Profile> SettingsStore::profile() const {
  const std::scoped_lock lock(mutex_);
  return profile_;
}

std::vector<EntryCommand> SettingsStore::take_commands() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(commands_, {});
}

}  // namespace jitscope
