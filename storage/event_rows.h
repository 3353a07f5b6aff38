#pragma once

#include "engine/policy/events.h"
#include "storage/database.h"
#include "storage/journal_codec.h"
#include "storage/source_keeper.h"

namespace jitscope::storage {

/// Adds or updates the rows for one event. Times in the file count from `start_ns`.
void write_event(Database& session, SourceKeeper& sources, const Event& event, int64_t start_ns,
                 int64_t process);

/// It stores each pattern once, and must not outlive `session`.
PatternSaver pattern_saver(Database& session);

}  // namespace jitscope::storage
