#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// The first is the one that made the session.
inline constexpr int64_t first_process = 1;

struct ProcessInfo {
  int64_t id = first_process;
  /// The `id` of the session or part that it wrote.
  std::string recording;
  /// Empty unless whoever started it gave it one.
  std::string name;
  std::string host;
  std::string hardware;
  int64_t pid = 0;
  /// Another recorded process started it.
  bool is_child = false;
  int64_t start_ns = 0;
  int64_t duration_ns = 0;
  int64_t calls = 0;
  int64_t self_ns = 0;
  int64_t dropped = 0;
  bool complete = false;
  std::string outcome;

  /// Its name, or else "process 4711".
  [[nodiscard]] std::string label() const;
};

struct SessionInfo {
  /// Drawn by lot, so that no two recordings share it.
  std::string id;
  /// The script or `-m` and the module, then the arguments, quoted as for a shell.
  std::string program;
  std::string python;
  /// UTC, as "2026-01-31 14:05:09".
  std::string started;
  /// The same, since 1970.
  int64_t started_ns = 0;
  int64_t duration_ns = 0;
  /// Events that the recorder could not keep; counts and totals are short by them.
  int64_t dropped = 0;
  /// 0 for none.
  int64_t size_cap = 0;
  /// Calls that ended before `folded_ns`, and that only the totals still hold, because of a size cap.
  int64_t folded_calls = 0;
  int64_t folded_ns = 0;
  /// True if any of its processes did.
  bool hides_source = false;
  /// Each process closed its recording itself.
  bool complete = false;
  /// One of its processes is still recording.
  bool live = false;
  /// Its recorder is silent, but is on a host whose locks do not show here whether it has ended.
  bool is_out_of_sight = false;
  /// How the program ended, if not normally.
  std::string outcome;
  std::string hardware;
  int64_t policy_version = 0;
  /// What else it takes to run the program again. `includes` is quoted as `program` is, and `profile` is the
  /// text of the one that was loaded when the recording began.
  std::string folder;
  std::string interpreter;
  std::string includes;
  std::string profile;
  /// 0 if ids are those of the file. A view that joins parts to it has its own, under another number.
  int64_t numbering = 0;
  /// By id.
  std::vector<ProcessInfo> processes;

  /// Null if there is none.
  [[nodiscard]] const ProcessInfo* find_process(int64_t process_id) const;
  /// "being recorded", "complete" or "incomplete".
  [[nodiscard]] std::string state() const;
  /// Then its threads were sampled, and nothing was compiled.
  [[nodiscard]] bool is_free_threaded() const { return python.ends_with('t'); }
};

/// Makes the tables in an empty database, and fills `session` and `processes`. `recorder` is a
/// RecorderClaim's vantage, or empty.
void set_up_session(Database& empty, const SessionInfo& info, const std::string& recorder = "");

std::string new_session_id();
int64_t now_since_1970_ns();

void write_process(Database& session, const ProcessInfo& process);

/// Throws UserError, naming the cause, unless the file is a session of a version that this build reads.
Database open_session(const std::filesystem::path& path);

/// False only if its recorder is shown to have ended, even if it is damaged. Throws UserError if it cannot
/// be read.
bool may_be_recorded(const std::filesystem::path& path);

/// True also of a damaged session.
bool is_sqlite_file(const std::filesystem::path& path);

SessionInfo read_session_info(Database& session);

/// Gives up a recorder's claim, and folds the write-ahead log into the file. False while another connection
/// is open; that one will do it.
bool make_self_contained(Database& session) noexcept;

}  // namespace jitscope::storage
