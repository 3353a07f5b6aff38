#include "engine/settings/scopes.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <tuple>
#include <utility>

namespace jitscope {
namespace {

constexpr std::string_view before_the_line = ", loop at line ";

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr std::array<std::string_view, 5> names{"profile", "environment", "program", "command line",
                                                  "live"};
  return names[static_cast<size_t>(origin)];
}

bool scope_covers(std::string_view scope, std::string_view module, std::string_view function) {
  return scope.empty() || scope == function ||
         (scope.size() == module.size() + 1 + function.size() && scope.starts_with(module) &&
          may_stand_for(scope, function));
}

bool may_stand_for(std::string_view scope, std::string_view function) {
  return scope == function || (scope.ends_with(function) && scope[scope.size() - function.size() - 1] == '.');
}

std::string name_of_loop(std::string_view function, int line) {
  return std::string(function).append(before_the_line).append(std::to_string(line));
}

std::string_view function_around(std::string_view name) {
  return name.substr(0, name.rfind(before_the_line));
}

Settings resolve_settings(const std::vector<SettingChange>& all, std::string_view module,
                          std::string_view function, const std::vector<Assignment>& own,
                          const std::vector<Assignment>& advised, std::optional<Device> on) {
  // A loop's `own` are those of its function's decorator.
  const std::string_view around = function_around(function);
  const auto covers = [&](const SettingChange& change, std::string_view name) {
    return scope_covers(change.assignment.function, module, name);
  };
  std::vector<SettingChange> changes;
  std::ranges::copy_if(all, std::back_inserter(changes), [&](const SettingChange& change) {
    return covers(change, function) || covers(change, around);
  });
  for (const auto& [list, scope, origin] :
       {std::tuple(&own, around, Origin::program), std::tuple(&advised, function, Origin::profile)}) {
    for (const Assignment& each : *list) {
      changes.push_back({{each.name, each.value, std::string(scope), each.device}, origin});
    }
  }
  std::ranges::stable_sort(changes, {}, [&](const SettingChange& change) {
    return std::tuple(!change.assignment.function.empty(), !covers(change, around),
                      !change.assignment.device.empty(), change.origin);
  });
  Settings settings;
  for (const auto& [assignment, origin] : changes) {
    if (assignment.name == "device") assignment.apply_to(settings);
  }
  settings.device = on.value_or(settings.device);
  const std::string device = settings.device.name();
  for (const auto& [assignment, origin] : changes) {
    if (assignment.name == "device" || (!assignment.device.empty() && assignment.device != device)) continue;
    assignment.apply_to(settings);
    if (assignment.name == "backend_policy") settings.has_own_backend_policy = !assignment.function.empty();
    if (assignment.name == "precision") settings.has_own_precision = !assignment.function.empty();
    if (assignment.name == "math") settings.has_own_math = !assignment.function.empty();
  }
  return settings;
}

void add_changes(std::vector<SettingChange>& changes, const std::vector<Assignment>& assignments,
                 Origin origin) {
  for (const Assignment& assignment : assignments) {
    std::erase_if(changes, [&](const SettingChange& old) {
      return old.origin == origin && old.assignment.has_place_of(assignment);
    });
    changes.push_back({assignment, origin});
  }
}

}  // namespace jitscope
