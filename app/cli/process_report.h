#pragma once

#include <string>

#include "app/cli/json_output.h"
#include "storage/format/session_file.h"

namespace jitscope::cli {

/// Nothing for a single process.
std::string processes_as_text(const storage::SessionInfo& info);
Json processes_as_json(const storage::SessionInfo& info);

}  // namespace jitscope::cli
