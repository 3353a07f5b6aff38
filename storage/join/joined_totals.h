#pragma once

#include <string>

#include "storage/format/schema.h"
#include "storage/sqlite/database.h"

/// The tables that add calls up. While sessions are joined, each has a temporary twin that holds every
/// source's own rows, so that a source which has grown can replace them.
namespace jitscope::storage::joined_totals {

/// Its columns are `source`, and then the table's.
std::string twin_of(const Table& table);

/// What the session holds already becomes source 0.
void make_twins(Database& session);
void add_up(Database& session, int64_t format);

}  // namespace jitscope::storage::joined_totals
