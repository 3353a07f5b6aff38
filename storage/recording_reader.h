#pragma once

#include "engine/replay/recording.h"
#include "storage/journal_codec.h"
#include "storage/session_reader.h"

namespace jitscope::storage {

/// Throws UserError on a damaged session.
replay::Recording read_recording(SessionReader& session);

/// It reads each pattern once, and must not outlive `session`.
PatternLoader pattern_loader(Database& session);

}  // namespace jitscope::storage
