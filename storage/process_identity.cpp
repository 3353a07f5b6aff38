#include "storage/process_identity.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace jitscope::storage {
namespace {

std::string first_line(const std::string& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

/// Empty if there is no such process, or if it has ended and only awaits its parent.
std::string identity_of(long pid) {
  constexpr int state_field = 3;
  constexpr int start_time_field = 22;
  const std::string status = first_line("/proc/" + std::to_string(pid) + "/stat");
  // The second field is the program's name, which may itself hold spaces and brackets.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string field;
  for (int number = state_field; number <= start_time_field; ++number) {
    if (!(fields >> field) || (number == state_field && field == "Z")) return "";
  }
  return std::to_string(pid) + " " + field + " " + first_line("/proc/sys/kernel/random/boot_id");
}

}  // namespace

std::string own_process_identity() { return identity_of(getpid()); }

bool is_running(const std::string& identity) {
  return !identity.empty() && identity == identity_of(std::strtol(identity.c_str(), nullptr, 10));
}

}  // namespace jitscope::storage
