#pragma once

#include <string>

namespace jitscope::storage {

/// "PID START_TIME BOOT_ID": unlike a bare pid, it never comes to mean another process.
std::string own_process_identity();
bool is_running(const std::string& identity);

}  // namespace jitscope::storage
