#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "storage/join/joiner.h"

namespace jitscope::storage {

/// A session with the parts that cannot be folded into it, because they are still written or it is read-only.
/// The readers in a process share one, so that they agree on ids, and each call is copied once.
class JoinedView {
 public:
  /// For as long as it lasts, no other thread uses the view.
  struct Lease {
    std::shared_ptr<JoinedView> view;
    std::unique_lock<std::recursive_mutex> lock;
  };

  /// Brings the view up to date with `session`, which must be in a read transaction, and with the parts
  /// that were listed before that began.
  static Lease of(const std::filesystem::path& path, Database& session,
                  const std::vector<std::filesystem::path>& parts);
  /// Frees it, once the parts have been folded.
  static void forget(const std::filesystem::path& path);

  explicit JoinedView(const SessionInfo& session);

  Database& database() { return database_; }
  [[nodiscard]] SessionInfo info();

 private:
  void update(Database& session, const std::vector<std::filesystem::path>& parts);
  void add_part(const std::filesystem::path& path);

  SessionInfo session_;
  /// Tells its ids from those of any other view.
  int64_t numbering_;
  std::recursive_mutex mutex_;
  Database database_ = Database::scratch();
  std::optional<Joiner> joiner_;
  /// Those that have been read to their end.
  std::set<std::string> ended_;
  bool is_live_ = false;
  bool is_out_of_sight_ = false;
};

}  // namespace jitscope::storage
