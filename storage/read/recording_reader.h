#pragma once

#include "engine/replay/recording.h"
#include "storage/read/session_reader.h"

namespace jitscope::storage {

/// Throws UserError on a damaged session.
replay::Recording read_recording(SessionReader& session);

}  // namespace jitscope::storage
