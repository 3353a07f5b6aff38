#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "storage/format/session_file.h"
#include "storage/join/renumbering.h"

namespace jitscope::storage {

/// Copies sessions into one. A function that several processes ran becomes one; entries, calls and the
/// policy's inputs stay with their process. It works inside the caller's transaction, and throws UserError.
class Joiner {
 public:
  /// What the session holds already stays, under its ids.
  explicit Joiner(Database& joined);
  Joiner(const Joiner&) = delete;
  Joiner& operator=(const Joiner&) = delete;
  ~Joiner();

  /// Given the same source again, it takes what is new. A child is left out until it calls a recorded
  /// function or does some work.
  SessionInfo add(Database& source);
  /// Marks the session as lacking a process.
  void add_unreadable(const std::string& recording, const std::string& cause);
  /// Brings the totals up to date.
  void finish();

 private:
  class Source;

  Database& joined_;
  /// An old session keeps its format when its parts are folded in.
  int64_t format_;
  SessionInfo before_;
  JoinedIds ids_;
  int64_t last_process_ = 0;
  /// The process of each thread. Another machine, or a later process, may use the same number.
  std::map<int64_t, int64_t> threads_;
  /// By their id.
  std::map<std::string, std::unique_ptr<Source>> sources_;
};

}  // namespace jitscope::storage
