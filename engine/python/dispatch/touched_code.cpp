#include "engine/python/dispatch/touched_code.h"

#include <algorithm>

#include "engine/policy/settings_store.h"
#include "engine/python/api/numpy_api.h"

namespace jitscope::python {
namespace {

bool is_limited = false;

/// Null if all code is touched.
std::shared_ptr<const Profile> limit() { return is_limited ? SettingsStore::shared().profile() : nullptr; }

}  // namespace

void touch_only_the_profiled(bool only) { is_limited = only; }

std::string name_of_code(py::handle code) {
  const auto& raw = *reinterpret_cast<PyCodeObject*>(code.ptr());
  const std::string name = to_utf8(raw.co_qualname);
  return name.ends_with("<lambda>") ? name + ":" + std::to_string(raw.co_firstlineno) : name;
}

bool may_touch_calls(py::handle code) {
  const auto profile = limit();
  return !profile || profile->names(name_of_code(code));
}

bool may_touch_loops(py::handle code) {
  const auto profile = limit();
  return !profile || profile->mentions(name_of_code(code));
}

bool touches_only_the_profiled() { return limit() != nullptr; }

bool is_profiled_loop(py::handle code, int line) {
  const auto profile = SettingsStore::shared().profile();
  if (!profile) return false;
  const std::string name = name_of_loop(name_of_code(code), line);
  return std::ranges::any_of(profile->functions, [&](const Profile::Function& each) {
    return may_stand_for(each.name, name) &&
           std::ranges::count(each.advice.verdicts, Side::graph, &KeptVerdict::side) > 0;
  });
}

}  // namespace jitscope::python
