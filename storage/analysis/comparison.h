#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "storage/read/session_reader.h"

namespace jitscope::storage {

/// The functions of one name in two sessions. Where a session has several, their counts and times add up.
struct FunctionPair {
  std::array<std::optional<FunctionStats>, 2> stats;
  std::array<std::vector<FunctionId>, 2> ids;

  [[nodiscard]] const FunctionStats& either() const { return stats[0] ? *stats[0] : *stats[1]; }
};

std::vector<FunctionPair> pair_functions(const std::array<std::vector<FunctionRow>, 2>& functions);

/// Why a session may not be a whole run; empty if it is one.
std::string doubt_about(const SessionInfo& info, bool has_functions);

}  // namespace jitscope::storage
