#pragma once

#include <string>
#include <variant>
#include <vector>

#include "engine/settings/settings.h"
#include "storage/profile/profile_file.h"

namespace jitscope::cli {

/// A command that runs a program, checked. That needs an interpreter, which the caller has.
struct ProgramRequest {
  /// record, run, verify, tune for its reruns, or example.
  std::string command;
  /// Empty for none.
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

  /// Of `verify`: how often each side runs, and the folder for their outputs, or nothing.
  int runs = 3;
  std::string kept_in;
  bool as_json = false;
  /// Of `tune`: what it has to print so far.
  std::string summary;
};

/// `jitscope gui`: the window parses its own arguments.
struct WindowRequest {
  std::vector<std::string> arguments;
};

/// Carries out the command and gives its exit status, or else says what the caller must start.
std::variant<int, ProgramRequest, WindowRequest> run_command_line(std::vector<std::string> arguments,
                                                                  storage::TextDecoder decode_text);

}  // namespace jitscope::cli
