#pragma once

#include <filesystem>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Lets the session grow only as far as leaves the recorded program room on the disk, and as the process's
/// limit on a file's size allows. Past that, a write that needs a new page fails and one that does not still
/// works. `may_use_reserve` grants a little more, for the totals. It also turns on the checkpoints,
/// which are for the recorder alone.
void limit_growth(Database& session, const std::filesystem::path& folder, bool may_use_reserve);

}  // namespace jitscope::storage
