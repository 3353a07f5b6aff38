#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// A session file that appears whole or not at all, readable by its owner only. Failures throw UserError.
class SessionDraft {
 public:
  /// A file with contents is replaced only with `overwrite`, and only if it is a session that is shown to
  /// have ended.
  SessionDraft(std::filesystem::path path, bool overwrite);
  SessionDraft(const SessionDraft&) = delete;
  SessionDraft& operator=(const SessionDraft&) = delete;
  ~SessionDraft();

  /// Until it is published.
  [[nodiscard]] std::filesystem::path file() const { return draft_; }
  /// Empty at first.
  Database& database() { return *database_; }
  /// Closes the database and gives it its name. Without this, nothing is left behind.
  void publish();

 private:
  void check_replaceable() const;
  void replace() const;
  void remove_old_log() const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  bool overwrite_;
  std::string draft_;
  std::optional<Database> database_;
};

}  // namespace jitscope::storage
