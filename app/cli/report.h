#pragma once

#include <string>

#include "engine/replay/outcome.h"
#include "engine/replay/recording.h"
#include "storage/read/session_reader.h"

/// What `report` and `replay` print.
namespace jitscope::cli {

std::string report_as_text(storage::SessionReader& session, bool with_entries);
std::string report_as_json(storage::SessionReader& session, bool with_entries);

std::string replay_as_text(storage::SessionReader& session, const replay::Recording& recording,
                           const replay::Outcome& outcome);
std::string replay_as_json(storage::SessionReader& session, const replay::Outcome& outcome);

}  // namespace jitscope::cli
