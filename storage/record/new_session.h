#pragma once

#include <filesystem>

#include "storage/format/session_file.h"

namespace jitscope::storage {

/// One for this process to record into, in WAL mode. It appears as a SessionDraft does.
Database create_session(const std::filesystem::path& path, SessionInfo info, bool overwrite);

}  // namespace jitscope::storage
