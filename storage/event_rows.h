#pragma once

#include "engine/policy/events.h"
#include "storage/database.h"

namespace jitscope::storage {

/// Adds or updates the rows for one event. Times in the file count from `start_ns`.
void write_event(Database& session, const Event& event, int64_t start_ns);

}  // namespace jitscope::storage
