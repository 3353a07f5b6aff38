#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/settings/settings.h"

/// Which of the values that have been set hold for a function on a device.
namespace jitscope {

/// Who set a value. Within a scope, a later one in this list wins.
enum class Origin : uint8_t { profile, environment, program, command_line, live };

std::string_view name_of(Origin origin);

struct SettingChange {
  Assignment assignment;
  Origin origin = Origin::program;

  bool operator==(const SettingChange&) const = default;
};

/// Whether an Assignment's `function` applies to this function.
bool scope_covers(std::string_view scope, std::string_view module, std::string_view function);
/// The same where the module is not known.
bool may_stand_for(std::string_view scope, std::string_view function);

/// "main, loop at line 41". A loop takes the settings of its function, unless it has its own.
std::string name_of_loop(std::string_view function, int line);
/// "main" for such a name; any other name itself.
std::string_view function_around(std::string_view name);

/// The settings that `all` changes, oldest first, give one function. `own` is what its decorator set, and
/// `advised` what a profile has for it. They are those `on` that device, or else on the first that is named.
Settings resolve_settings(const std::vector<SettingChange>& all, std::string_view module,
                          std::string_view function, const std::vector<Assignment>& own = {},
                          const std::vector<Assignment>& advised = {},
                          std::optional<Device> on = std::nullopt);

/// Replaces what has the same origin and place.
void add_changes(std::vector<SettingChange>& changes, const std::vector<Assignment>& assignments,
                 Origin origin);

}  // namespace jitscope
