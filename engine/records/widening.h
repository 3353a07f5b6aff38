#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "engine/records/pattern.h"
#include "engine/settings/settings.h"

namespace jitscope {

/// Decides which of a function's symbols a capture takes as inputs, instead of as constants.
/// It remembers captures, not entries, so eviction has no bearing on it.
struct Widening {
  /// By symbol name: the constants captured so far.
  std::map<std::string, std::set<int64_t>> values;
  /// Those that have had too many.
  std::set<std::string> inputs;

  [[nodiscard]] bool wants(const Symbol& symbol, const Settings& settings) const {
    return wants(symbol, settings, settings.dynamic_after);
  }
  /// With `after` values in place of `dynamic_after`.
  [[nodiscard]] bool wants(const Symbol& symbol, const Settings& settings, int64_t after) const;
  [[nodiscard]] bool has_varied(const Symbol& symbol) const;
  void note_capture(std::span<const Symbol> symbols, const Settings& settings);
};

}  // namespace jitscope
