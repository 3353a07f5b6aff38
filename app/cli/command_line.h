#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/settings/settings.h"
#include "storage/profile/profile_file.h"

namespace jitscope::cli {

/// `jitscope record`, checked. Running it needs an interpreter, which the caller has.
struct RecordRequest {
  std::string session;
  bool force = false;
  bool hides_source = false;
  /// Checked; empty for no cap.
  std::string size_cap;
  std::vector<Assignment> settings;
  /// Empty for none.
  std::string profile;
  std::vector<std::string> includes;
  /// The script or module, then its arguments.
  std::vector<std::string> program;
  bool is_module = false;
};

/// `jitscope gui`: the window parses its own arguments.
struct WindowRequest {
  std::vector<std::string> arguments;
};

/// Carries out the command and gives its exit status, or else says what the caller must start.
std::variant<int, RecordRequest, WindowRequest> run_command_line(std::vector<std::string> arguments,
                                                                 storage::TextDecoder decode_text);

}  // namespace jitscope::cli
