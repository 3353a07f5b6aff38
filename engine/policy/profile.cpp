#include "engine/policy/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/settings/scopes.h"

namespace jitscope {

Advice Profile::advice_for(const FunctionInfo& function, const std::string& present_hardware) const {
  const auto found = std::ranges::find_if(functions, [&](const Function& each) {
    return scope_covers(each.name, function.module, function.name);
  });
  if (found == functions.end()) return {};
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
}

}  // namespace jitscope
