#pragma once

#include <string>
#include <string_view>

#include "storage/format/session_file.h"

namespace jitscope::storage {

/// For a shell: `jitscope COMMAND --profile PROFILE` on a session's program.
std::string command_with_profile(std::string_view command, const std::string& profile,
                                 const SessionInfo& session);

}  // namespace jitscope::storage
