#pragma once

#include <string>
#include <vector>

#include "engine/policy/settings.h"
#include "storage/session_reader.h"

namespace jitscope::views {

/// One consistent reading of a session: all of the table, and the detail of one function.
struct SessionSnapshot {
  storage::SessionInfo info;
  std::vector<storage::FunctionRow> functions;
  std::vector<storage::TimedSetting> settings;

  /// 0 if the detail below is empty.
  FunctionId selected = 0;
  std::vector<storage::EntryRow> entries;
  std::vector<std::string> callers;
  std::vector<std::string> missReasons;
  /// Only the calls that earlier snapshots of this selection lacked.
  std::vector<storage::TimingPoint> newPoints;

  /// Null if nothing is selected.
  [[nodiscard]] const FunctionStats* selectedStats() const;
  /// What is in force for that function; with null, for every function that has no values of its own.
  [[nodiscard]] Settings settingsFor(const FunctionStats* function) const;
};

}  // namespace jitscope::views
