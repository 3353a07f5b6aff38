#pragma once

#include <filesystem>

#include "storage/sqlite/database.h"
#include "storage/sqlite/vantage.h"

/// How a recorder and the other processes, on any host, get at one file without harming it.
namespace jitscope::storage {

/// The locks that show a recorder. They go on its draft, so the session never has its name without them.
class RecorderClaim {
 public:
  /// Finds out what the file system can do.
  explicit RecorderClaim(const std::filesystem::path& draft);

  /// For the column `session.recorder`.
  [[nodiscard]] std::string vantage() const { return vantage_.text(); }
  /// Once the draft is written and in WAL mode. Throws UserError.
  void take(const std::filesystem::path& file);
  /// The recorder's connection, which holds the claim from then on.
  Database connect(const std::filesystem::path& session, bool is_part) &&;

 private:
  Vantage vantage_;
  ByteLock lock_;
};

/// For any other process. It gives the file itself only where SQLite can share that safely, and otherwise
/// one that `is_detached`. Nothing is checked of what the file holds. Throws UserError.
Database connect_to_session(const std::filesystem::path& path);

/// The folder where the session's children write.
std::filesystem::path parts_folder_of(const std::filesystem::path& session);

}  // namespace jitscope::storage
