#pragma once

#include "storage/format/journal_codec.h"
#include "storage/sqlite/database.h"

/// The table `patterns`, which the journal and the call schemas refer to by key.
namespace jitscope::storage {

/// It reads each pattern once, and must not outlive `session`.
PatternLoader pattern_loader(Database& session);

/// It stores each pattern once, and must not outlive `session`.
PatternSaver pattern_saver(Database& session);

}  // namespace jitscope::storage
