#pragma once

#include <array>
#include <string>
#include <string_view>

#include "storage/sqlite/database.h"

/// The tables that add calls up. While sessions are joined, each has a temporary twin that holds every
/// source's own rows, so that a source which has grown can replace them.
namespace jitscope::storage::joined_totals {

inline constexpr std::array<std::string_view, 4> tables{"detours", "callers", "call_summaries", "functions"};

/// Its columns are `source`, and then the table's.
std::string twin_of(std::string_view table);

/// What the session holds already becomes source 0.
void make_twins(Database& session);
void add_up(Database& session);

}  // namespace jitscope::storage::joined_totals
