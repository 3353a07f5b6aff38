#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "storage/session_file.h"

namespace jitscope::storage {

struct RecorderOptions {
  bool overwrite = false;
  /// 0 is no cap.
  int64_t most_bytes = 0;
  /// If set, the path names the session with this id, which a parent is recording, and the process writes a
  /// part of it.
  std::string part_of;
};

/// Records this process into a session, from a thread of its own. Trouble with the file never reaches the
/// recorded program, and a forked child leaves the file alone.
class Recorder {
 public:
  /// Throws UserError if the session cannot be created, or if the process is being recorded already.
  Recorder(const std::filesystem::path& path, SessionInfo info, const RecorderOptions& options = {});
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { finish("abandoned"); }

  [[nodiscard]] const std::string& id() const { return id_; }
  /// Writes what is left, folds the children's parts in and closes the file. Says what was lost, if anything.
  std::string finish(const std::string& outcome);

  /// A child can use SQLite only if no thread was inside it at the fork. This keeps the recorder out until
  /// `resume`, which both processes call. False if it is stuck in there.
  static bool pause();
  static void resume();

 private:
  class Thread;

  int process_;
  std::string id_ = new_session_id();
  std::shared_ptr<Thread> thread_;
};

}  // namespace jitscope::storage
