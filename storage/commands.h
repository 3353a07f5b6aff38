#pragma once

#include <filesystem>
#include <vector>

#include "engine/policy/settings.h"
#include "storage/database.h"

/// Live changes travel through the session's `commands` table.
namespace jitscope::storage {

/// Returns once the recording program has taken the values; they act from each function's next call.
/// Throws UserError, leaving nothing behind, if no program takes them.
void send_commands(const std::filesystem::path& session, const std::vector<Assignment>& assignments);

/// The recorder's side: applies what is waiting, and notes each outcome.
void apply_commands(Database& session);

}  // namespace jitscope::storage
