#pragma once

#include <string>

#include "app/cli/json_output.h"
#include "storage/read/session_reader.h"

/// What `report` says of eager ops and of mixed precision.
namespace jitscope::cli {

/// Empty if the session has neither.
std::string ops_as_text(storage::SessionReader& session);
/// Adds "ops" and "precision".
void add_ops(Json& report, storage::SessionReader& session);

}  // namespace jitscope::cli
