#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "engine/policy/pattern.h"
#include "engine/policy/settings.h"

namespace jitscope {

/// Decides which of a function's dials a capture takes as inputs, instead of as constants.
/// It remembers captures, not entries, so eviction has no bearing on it.
struct Widening {
  /// By dial name: the constants captured so far.
  std::map<std::string, std::set<int64_t>> values;
  /// Those that have had too many.
  std::set<std::string> inputs;

  [[nodiscard]] bool wants(const Dial& dial, const Settings& settings) const;
  void note_capture(std::span<const Dial> dials, const Settings& settings);
};

}  // namespace jitscope
