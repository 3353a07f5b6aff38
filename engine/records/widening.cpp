#include "engine/records/widening.h"

namespace jitscope {

bool Widening::wants(const Symbol& symbol, const Settings& settings, int64_t after) const {
  if (symbol.is_marked || (settings.scalars_as_inputs && symbol.is_argument)) return true;
  if (after == 0) return false;
  if (inputs.contains(symbol.name)) return true;
  const auto known = values.find(symbol.name);
  return known != values.end() && std::ssize(known->second) >= after && !known->second.contains(symbol.value);
}

bool Widening::has_varied(const Symbol& symbol) const {
  const auto known = values.find(symbol.name);
  return known != values.end() && known->second.size() > 1;
}

void Widening::note_capture(std::span<const Symbol> symbols, const Settings& settings) {
  if (settings.dynamic_after == 0) return;
  for (const Symbol& symbol : symbols) {
    if (symbol.is_marked || (settings.scalars_as_inputs && symbol.is_argument)) continue;
    if (symbol.is_wanted) {
      inputs.insert(symbol.name);
      values.erase(symbol.name);
    } else {
      values[symbol.name].insert(symbol.value);
    }
  }
}

}  // namespace jitscope
