#pragma once

#include <cstdint>
#include <string>

namespace jitscope::storage {

/// SQLite's application_id: "JITS".
inline constexpr int64_t application_id = 0x4A495453;
/// SQLite's user_version.
inline constexpr int64_t format_version = 1;

/// The statements that make an empty session.
std::string session_schema();
/// The columns of `functions` after `id`, in the order of for_each_field.
std::string stats_columns();

}  // namespace jitscope::storage
