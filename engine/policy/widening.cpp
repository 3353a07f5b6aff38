#include "engine/policy/widening.h"

namespace jitscope {

bool Widening::wants(const Dial& dial, const Settings& settings) const {
  if (dial.is_marked || (settings.scalars_as_inputs && dial.is_argument)) return true;
  if (settings.dynamic_after == 0) return false;
  if (inputs.contains(dial.name)) return true;
  const auto known = values.find(dial.name);
  return known != values.end() && std::ssize(known->second) >= settings.dynamic_after &&
         !known->second.contains(dial.value);
}

void Widening::note_capture(std::span<const Dial> dials, const Settings& settings) {
  if (settings.dynamic_after == 0) return;
  for (const Dial& dial : dials) {
    if (dial.is_marked || (settings.scalars_as_inputs && dial.is_argument)) continue;
    if (dial.is_wanted) {
      inputs.insert(dial.name);
      values.erase(dial.name);
    } else {
      values[dial.name].insert(dial.value);
    }
  }
}

}  // namespace jitscope
