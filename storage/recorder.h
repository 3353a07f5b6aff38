#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "storage/session_file.h"

namespace jitscope::storage {

/// Records this process into a session, from a thread of its own. Trouble with the file never reaches the
/// recorded program, and a forked child leaves the file alone.
class Recorder {
 public:
  /// Throws UserError if the session cannot be created, or if the process is being recorded already.
  Recorder(const std::filesystem::path& path, const SessionInfo& info, bool overwrite);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { finish("abandoned"); }

  /// Writes what is left and closes the file. Returns the first trouble that it had, or nothing.
  std::string finish(const std::string& outcome);

 private:
  class Thread;

  int process_;
  std::shared_ptr<Thread> thread_;
};

}  // namespace jitscope::storage
