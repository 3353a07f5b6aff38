#pragma once

#include <filesystem>
#include <vector>

#include "engine/policy/settings_store.h"
#include "storage/database.h"

/// Live changes travel through the session's `commands` table.
namespace jitscope::storage {

/// Returns once the recording program has taken the values; they act from each function's next call.
/// Throws UserError, leaving nothing behind, if no program takes them or if it refuses one.
void send_commands(const std::filesystem::path& session, const std::vector<Assignment>& assignments);
/// The same for an entry, which the program must hold.
void send_command(const std::filesystem::path& session, const EntryCommand& command);

/// The recorder's side: applies what is waiting, and notes each outcome.
void apply_commands(Database& session);

}  // namespace jitscope::storage
