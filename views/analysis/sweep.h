#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/replay/simulation.h"
#include "storage/read/history.h"

namespace jitscope::views {

/// Values to try for one setting, in one scope.
using SweepAxis = std::vector<Assignment>;

/// Whether a replay can say what the setting changes.
bool can_sweep(std::string_view setting);
/// Those that had a say in the recording, the one with the most first.
std::vector<std::string_view> settings_that_matter(const storage::History& recorded);
/// `present` is the setting in its scope, with the value in force, which is among those given. Limits run up
/// to what would have held everything.
SweepAxis axis_for(const Assignment& present, const storage::History& recorded, size_t most_values);

/// The predicted time in all functions for each pair, by row and then column. With no rows there is one.
/// `progress` is called after each replay. Throws Cancelled.
std::vector<std::vector<double>> sweep(replay::Model& model, const replay::Variation& base,
                                       const SweepAxis& columns, const SweepAxis& rows,
                                       const std::function<void()>& progress);

/// Replaces the values that they cover, as a later `--set` would.
void assign(std::vector<Assignment>& settings, const std::vector<Assignment>& newer);
/// A value for all functions also replaces those that the profile has for single ones, which would hide it.
void assign(replay::Variation& variation, const std::vector<Assignment>& newer);

}  // namespace jitscope::views
