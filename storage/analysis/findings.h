#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "storage/read/samples.h"

namespace jitscope::storage {

/// Time that a recorded program lost, and what would get it back. It rests on measurements alone.
struct Finding {
  /// 0 for code that is no recorded function.
  FunctionId function = 0;
  std::string function_name;
  /// A fixed word for programs, such as "thrash".
  std::string kind;
  std::string text;
  /// Empty if jitscope knows none that would help.
  std::string remedy;
  /// The remedy, where settings are one.
  std::vector<Assignment> settings;
  std::string file;
  int64_t line = 0;
  int64_t lost_ns = 0;
  /// The other side was not measured, so `lost_ns` is all that could be won.
  bool is_at_most = false;
  /// The remedy is a tuned profile.
  bool needs_tuner = false;
};

/// By falling loss. With samples, no two count the same time. Without, those that are only bounded come last.
std::vector<Finding> find_losses(SessionReader& session, const Samples& samples);

}  // namespace jitscope::storage
