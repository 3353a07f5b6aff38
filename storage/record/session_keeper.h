#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "storage/join/parts.h"
#include "storage/record/commands.h"
#include "storage/record/device_keeper.h"
#include "storage/record/session_writer.h"

namespace jitscope::storage {

/// Keeps the file of a recording in progress through locks, a full disk and the like. Only the constructor
/// throws.
class SessionKeeper {
 public:
  /// For a child, `path` names its parent's session, which has the id `part_of`. Times count from `start_ns`.
  SessionKeeper(const std::filesystem::path& path, const SessionInfo& info, bool overwrite,
                const std::string& part_of, int64_t start_ns);

  void take_commands();
  /// False if the file is locked, and all still waits.
  bool write(EventBatch batch);
  [[nodiscard]] bool has_waiting() const { return writer_.has_waiting(); }
  void write_the_rest(EventBatch batch, const std::string& outcome);
  /// Folds the children's parts in first, which takes time in proportion to them.
  void close();
  /// Empty if there were none.
  [[nodiscard]] std::string describe_losses() const;
  /// See CommandTaker::finish.
  void wait_for_devices() const { commands_.finish(); }

 private:
  /// False if it failed.
  template <class Step>
  bool attempt(const Step& step);
  Database create(const SessionInfo& info, bool overwrite);
  bool flush(bool may_use_reserve);
  void drop_waiting();
  void fold_parts();

  bool is_child_;
  int64_t size_cap_;
  Parts parts_;
  std::filesystem::path path_;
  std::optional<Database> session_;
  ino_t inode_;
  SessionWriter writer_;
  CommandTaker commands_;
  DeviceKeeper devices_;
  std::string last_trouble_;
  std::string cause_of_loss_;
  /// Trouble that loses nothing.
  std::string remark_;
  bool is_locked_ = false;
  bool is_complete_ = false;
  bool is_displaced_ = false;
};

}  // namespace jitscope::storage
