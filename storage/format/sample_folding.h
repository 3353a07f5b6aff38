#pragma once

#include <cstdint>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Puts one chunk in the place of each process's samples before `horizon_ns`, as far as whole series lie
/// there. It keeps their time by line and kind, and the stacks that took longest, but not when each was seen.
/// All such chunks together hold about `most_frames` frames of stacks.
void fold_samples(Database& session, int64_t horizon_ns, int64_t most_frames);

}  // namespace jitscope::storage
