#pragma once

#include <set>
#include <string>

#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Copies each source file that a session points into, so that the session still shows it after an edit.
class SourceKeeper {
 public:
  /// With null, it keeps nothing.
  explicit SourceKeeper(Database* session) : session_(session) {}

  /// Anything but a regular file of reasonable size is left out.
  void keep(const std::string& file);
  /// After a transaction has failed.
  void forget() { seen_.clear(); }

 private:
  Database* session_;
  std::set<std::string> seen_;
};

}  // namespace jitscope::storage
