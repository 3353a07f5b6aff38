#pragma once

#include <optional>
#include <vector>

#include "engine/policy/profile.h"
#include "engine/replay/recording.h"

namespace jitscope::replay {

/// How a what-if differs from the recorded run.
struct Variation {
  /// As from `--set`. They replace the recorded `--set` values and live changes that they cover.
  std::vector<Assignment> settings;
  /// It replaces the recorded one.
  std::optional<Profile> profile;
  /// Leaves out what `--set` and live changes gave single functions, which would override the profile.
  bool drops_narrow_changes = false;

  /// What the program would have told its policy instead. `function` is what the input is about, if anything.
  [[nodiscard]] Input vary(const Input& input, const FunctionInfo* function,
                           const Recording& recording) const;
  [[nodiscard]] std::vector<SettingChange> vary(std::vector<SettingChange> changes) const;
  /// Whether any function would ever have had other settings.
  [[nodiscard]] bool matters_to(const Recording& recording) const;
};

}  // namespace jitscope::replay
