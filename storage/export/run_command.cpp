#include "storage/export/run_command.h"

#include <fmt/format.h>

namespace jitscope::storage {
namespace {

std::string quoted_for_a_shell(const std::string& word) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-";
  if (!word.empty() && word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('"'"')" : std::string(1, letter);
  return quoted + "'";
}

}  // namespace

std::string command_with_profile(std::string_view command, const std::string& profile,
                                 const SessionInfo& session) {
  // A session holds its words quoted already.
  std::string includes;
  bool is_quoted = false;
  char quote = 0;
  for (const char letter : session.includes) {
    if (is_quoted ? letter == quote : letter == '\'' || letter == '"') {
      quote = letter;
      is_quoted = !is_quoted;
    }
    includes += letter == ' ' && !is_quoted ? " --include " : std::string(1, letter);
  }
  const bool is_a_file =
      !session.program.empty() && (session.program[0] != '-' || session.program.starts_with("-m "));
  return fmt::format("jitscope {} --profile {}{} {}", command, quoted_for_a_shell(profile),
                     includes.empty() ? "" : " --include " + includes,
                     is_a_file ? session.program : "SCRIPT");
}

}  // namespace jitscope::storage
