#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/records/samples.h"
#include "storage/format/session_file.h"

namespace jitscope::storage {

struct RecorderOptions {
  bool overwrite = false;
  /// If set, the session hides the program's source and values. Processes with one key hide a value alike.
  std::string hiding_key;
  /// If set, the path names the session with this id, which a parent is recording, and the process writes a
  /// part of it.
  std::string part_of;
  /// For a part: the policy's tick before it.
  int64_t last_tick = 0;
  /// May be null.
  std::shared_ptr<SampleSource> sampler;
};

/// Records this process into a session, from a thread of its own. Trouble with the file never reaches the
/// recorded program, and a forked child leaves the file alone.
class Recorder {
 public:
  /// Throws UserError if the process is being recorded already, or if the session cannot be created. A part
  /// is created in the background, and `finish` tells of a failure.
  Recorder(const std::filesystem::path& path, SessionInfo info, const RecorderOptions& options = {});
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { finish("abandoned"); }

  [[nodiscard]] const std::string& id() const { return id_; }
  /// Writes what is left, folds the children's parts in and closes the file. Says what was lost, if anything.
  std::string finish(const std::string& outcome);

 private:
  class Thread;

  int process_;
  std::string id_ = new_session_id();
  std::shared_ptr<Thread> thread_;
};

}  // namespace jitscope::storage
