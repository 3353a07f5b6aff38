#pragma once

#include <filesystem>
#include <string>

#include "storage/database.h"

namespace jitscope::storage {

struct SessionInfo {
  /// The script or `-m` and the module, then the arguments, quoted as for a shell.
  std::string program;
  std::string python;
  /// UTC, as "2026-01-31 14:05:09".
  std::string started;
  int64_t duration_ns = 0;
  /// Events that the recorder could not keep; counts and totals are short by them.
  int64_t dropped = 0;
  /// The recorder closed the file itself.
  bool complete = false;
  /// Its process is still recording.
  bool live = false;
  /// How the program ended, if not normally.
  std::string outcome;
  std::string hardware;
  int64_t policy_version = 0;
  int64_t process = 0;
  /// What else it takes to run the program again. `includes` is quoted as `program` is, and `profile` is the
  /// text of the one that was loaded when the recording began.
  std::string folder;
  std::string interpreter;
  std::string includes;
  std::string profile;

  /// "being recorded", "complete" or "incomplete".
  [[nodiscard]] std::string state() const;
};

/// The file appears with its schema in place, readable by its owner only. Throws UserError if it cannot be
/// written, or if it has contents and `overwrite` is not set.
Database create_session(const std::filesystem::path& path, const SessionInfo& info, bool overwrite);

/// One that no file holds, for what a replay predicts.
Database create_session_in_memory(const SessionInfo& info);

/// Throws UserError, naming the cause, unless the file is a session of a version that this build reads.
Database open_session(const std::filesystem::path& path);

/// True also of a damaged session.
bool is_sqlite_file(const std::filesystem::path& path);

SessionInfo read_session_info(Database& session);

/// Folds the write-ahead log into the file. False while another connection is open; that one will do it.
bool make_self_contained(Database& session) noexcept;

}  // namespace jitscope::storage
