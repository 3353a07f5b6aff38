#pragma once

#include <filesystem>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// A database as it was at one moment, with its log or journal, in a temporary file without a name. It only
/// reads the original, and needs neither its writer's locks nor its memory. Throws UserError.
Database private_copy_of(const std::filesystem::path& file);

}  // namespace jitscope::storage
