#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/records/events.h"
#include "engine/records/function_stats.h"
#include "storage/format/session_file.h"

namespace jitscope::storage {

struct FunctionRow {
  FunctionId id = 0;
  FunctionStats stats;
};

struct EntryRow {
  EntryId id = 0;
  /// Its id in its own process.
  EntryId number = 0;
  int64_t process = first_process;
  std::string signature;
  std::string device;
  int64_t hits = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
  bool is_pinned = false;
  std::optional<int64_t> compile_ns;
  /// The latest one.
  std::optional<Decided> verdict;
  /// The limit that evicted it, if one did.
  std::optional<std::string> evicted_by;
};

/// A session keeps each reason in the words of the release that recorded it.
struct FallbackRow {
  std::string file;
  int line = 0;
  std::string reason;
  /// Nothing if this release does not know it.
  std::optional<Why> code;
  Fallback::Kind kind = Fallback::Kind::cpython;
};

struct SideExitRow {
  bool is_callback = false;
  std::string file;
  int line = 0;
  std::string reason;
  std::string remedy;
  int64_t count = 0;
  int64_t total_ns = 0;

  [[nodiscard]] std::string_view kind() const { return side_exit_kind(is_callback); }
};

struct TimedSetting {
  int64_t time_ns = 0;
  SettingChange change;
};

/// A session with its parts as it was when it was opened, finished or not. To follow a live one, open it
/// again. Everything here throws UserError on a damaged file.
class SessionReader {
 public:
  explicit SessionReader(const std::filesystem::path& path);
  explicit SessionReader(Database session);
  SessionReader(const SessionReader&) = delete;
  SessionReader& operator=(const SessionReader&) = delete;
  ~SessionReader();

  [[nodiscard]] const SessionInfo& info() const { return info_; }
  /// For the other readers in this folder, which see the same moment.
  Database& database() { return *session_; }
  /// By falling self time.
  std::vector<FunctionRow> functions();
  /// Throws UserError if another recording has taken the place of the one that was read before.
  void expect_recording(const SessionInfo& before) const;
  /// By its name, with or without the module. An empty one stands for all, and is always there.
  bool has_function(const std::string& name);
  /// The recorded functions that called it, by falling time.
  std::vector<FunctionId> callers(FunctionId function);
  std::vector<FallbackRow> fallbacks(FunctionId function);
  /// The costliest first.
  std::vector<SideExitRow> side_exits(FunctionId function);
  /// Those held first, then by falling hits.
  std::vector<EntryRow> entries(FunctionId function, int64_t most);
  /// The id of the entry that has this number in the process with that pid, or with 0 in the first. If there
  /// is none, it throws for a live session, and otherwise gives 0.
  EntryId entry_numbered(EntryId number, int64_t pid);
  /// Newest first.
  std::vector<std::string> miss_reasons(FunctionId function, int64_t most);
  std::vector<TimedSetting> settings();
  /// The process of each thread that made calls.
  std::map<int64_t, int64_t> threads();
  /// Each holds calls of one thread. Their signatures' values are left out.
  void for_each_chunk(const std::function<void(int64_t thread, std::span<const Call>)>& visit);

 private:
  struct Joined;

  Database file_;
  /// Null unless there are parts that could not be folded into the file.
  std::unique_ptr<Joined> joined_;
  Database* session_ = &file_;
  SessionInfo info_;
};

}  // namespace jitscope::storage
