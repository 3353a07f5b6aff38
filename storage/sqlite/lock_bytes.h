#pragma once

#include <sys/types.h>

/// The bytes that stand for locks. SQLite's file format fixes all but the last.
namespace jitscope::storage::lock_bytes {

/// In the database. WAL mode has no use for SQLite's RESERVED lock, so it marks a recorder.
inline constexpr off_t reserved = 0x4000'0001;
/// They follow it. Each connection in WAL mode shares them, and whoever gets them alone deletes the log.
inline constexpr off_t shared_count = 510;

/// In the log's index, SESSION-shm. No checkpoint starts while a reader holds this one.
inline constexpr off_t file_reader = 123;
/// Whoever gets this one alone empties the index.
inline constexpr off_t index_user = 128;

/// In the database, for whoever is about to replace it.
inline constexpr off_t successor = reserved + shared_count + 1;

}  // namespace jitscope::storage::lock_bytes
