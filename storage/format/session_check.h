#pragma once

#include <filesystem>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Throws UserError if the file is over the limit on size, or unless each table and index of `session_schema`
/// is there, defined just so. A view, a virtual table or a generated column would otherwise run the file's
/// own SQL when it is read. Whatever else people have added is never read, and may stay.
void check_session(Database& session, const std::filesystem::path& path, int64_t format);

}  // namespace jitscope::storage
