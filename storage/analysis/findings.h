#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/read/session_reader.h"

namespace jitscope::storage {

/// Time that a recorded program lost, and what would get it back. It rests on measurements alone.
struct Finding {
  FunctionId function = 0;
  std::string function_name;
  /// A fixed word for programs, such as "thrash".
  std::string kind;
  std::string text;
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

/// By falling loss, with those that are only bounded last.
std::vector<Finding> find_losses(SessionReader& session);

}  // namespace jitscope::storage
