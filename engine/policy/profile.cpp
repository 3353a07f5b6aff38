#include "engine/policy/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/settings/scopes.h"

namespace jitscope {

namespace {

/// Plain Python does what eager verdicts alone ask for, at no cost.
bool needs_the_engine(const Profile::Function& function) {
  const Advice& advice = function.advice;
  return advice.verdicts.empty() ||
         std::ranges::count(advice.verdicts, Side::graph, &KeptVerdict::side) > 0 || !advice.settings.empty();
}

}  // namespace

bool Profile::mentions(std::string_view qualified_name) const {
  return std::ranges::any_of(functions, [&](const Function& each) {
    return may_stand_for(function_around(each.name), qualified_name) && needs_the_engine(each);
  });
}

bool Profile::names(std::string_view name) const {
  return std::ranges::any_of(functions, [&](const Function& each) {
    return may_stand_for(each.name, name) && needs_the_engine(each);
  });
}

Advice Profile::advice_for(const FunctionInfo& function, const std::string& present_hardware) const {
  const auto advice_named = [&](std::string_view name) {
    const auto found = std::ranges::find_if(
        functions, [&](const Function& each) { return scope_covers(each.name, function.module, name); });
    if (found == functions.end()) return Advice{};
    Advice advice = found->advice;
    if (!found->code.empty() && std::ranges::count(found->code, function.code) == 0) {
      advice.notice = "its code has changed since the profile was tuned";
    } else if (!hardware.empty() && hardware != present_hardware) {
      advice.notice = fmt::format("the profile was tuned on other hardware ({})", hardware);
    }
    if (!advice.notice.empty()) {
      advice.verdicts.clear();
      std::erase_if(advice.settings, [](const Assignment& each) { return each.name == "mode"; });
    }
    return advice;
  };
  Advice advice = advice_named(function.name);
  if (!function.is_loop()) return advice;
  // A loop has the settings of its function. Its own come later, and win.
  const std::vector<Assignment> inherited = advice_named(function_around(function.name)).settings;
  advice.settings.insert(advice.settings.begin(), inherited.begin(), inherited.end());
  return advice;
}

}  // namespace jitscope
