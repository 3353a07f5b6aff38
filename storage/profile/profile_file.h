#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "engine/policy/profile.h"

/// docs/tuning.md describes the format.
namespace jitscope::storage {

/// Format 2 added `schedules`. A profile without any is still written as format 1.
inline constexpr int64_t profile_format_version = 2;

std::string format_profile(const Profile& profile);
/// Throws LineError.
Profile parse_profile(std::string text);

/// Turns a file's bytes into UTF-8, as Python or Qt does it. Nothing if they are no text.
using TextDecoder = std::optional<std::string> (*)(const std::string& bytes);
/// Throws UserError, naming the file and the line.
Profile read_profile(const std::filesystem::path& path, TextDecoder decode);

}  // namespace jitscope::storage
