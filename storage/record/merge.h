#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "storage/format/session_file.h"

namespace jitscope::storage {

/// Joins sessions into a new one, by the clocks of their machines. They are left as they are. Throws
/// UserError, and then writes nothing.
SessionInfo merge_sessions(const std::vector<std::string>& parts, const std::filesystem::path& output,
                           bool overwrite);

}  // namespace jitscope::storage
