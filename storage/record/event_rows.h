#pragma once

#include "engine/records/events.h"
#include "storage/record/source_keeper.h"
#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Adds or updates the rows for one event. Times in the file count from `start_ns`.
void write_event(Database& session, SourceKeeper& sources, const Event& event, int64_t start_ns,
                 int64_t process);

}  // namespace jitscope::storage
