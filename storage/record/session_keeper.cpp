#include "storage/record/session_keeper.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

#include "engine/core/clock.h"
#include "storage/format/size_cap.h"
#include "storage/record/new_session.h"
#include "storage/sqlite/descriptor_guard.h"
#include "storage/sqlite/disk_room.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

/// While the program runs, a lock is not waited for: the batch waits instead, and the rings are drained.
constexpr int lock_wait_ms = 3;
constexpr int last_lock_wait_ms = 2000;
constexpr int attempts_to_close = 5;
constexpr int attempts_to_empty_the_log = 100;
constexpr std::chrono::milliseconds rest_between_attempts{20};

ino_t inode_of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

SessionKeeper::SessionKeeper(const fs::path& path, const SessionInfo& info, bool overwrite,
                             const std::string& part_of, int64_t start_ns)
    : is_child_(!part_of.empty()),
      size_cap_(info.size_cap),
      parts_(path, is_child_ ? part_of : info.id),
      path_(path),
      session_(create(info, overwrite)),
      inode_(inode_of(path_)),
      writer_(*session_, start_ns, !info.hides_source) {
  // The program may change its folder.
  path_ = fs::absolute(path_);
  session_->wait_for_locks(lock_wait_ms);
}

Database SessionKeeper::create(const SessionInfo& info, bool overwrite) {
  const DescriptorGuard::Opening opening;
  // A parent that is ending may remove the folder while it is still empty.
  for (int attempts = is_child_ ? 3 : 1; true; --attempts) {
    try {
      if (is_child_) path_ = parts_.new_path(info.id);
      return create_session(path_, info, overwrite);
    } catch (const UserError&) {
      if (attempts == 1) throw;
    }
  }
}

template <class Step>
bool SessionKeeper::attempt(const Step& step) {
  try {
    step();
    return true;
  } catch (const std::exception& error) {
    const auto* of_sqlite = dynamic_cast<const DatabaseError*>(&error);
    is_locked_ = of_sqlite != nullptr && of_sqlite->is_busy();
    last_trouble_ = error.what();
    return false;
  }
}

void SessionKeeper::take_commands() {
  attempt([&] {
    commands_.take(*session_, [&] {
      if (!is_child_) attempt([&] { parts_.publish_live_settings(); });
    });
  });
}

bool SessionKeeper::flush(bool may_use_reserve) {
  return attempt([&] {
    limit_growth(*session_, path_.parent_path(), may_use_reserve);
    writer_.flush(now_ns());
  });
}

bool SessionKeeper::write(EventBatch batch) {
  attempt([&] {
    devices_.note(batch);
    devices_.write(*session_);
  });
  writer_.add(std::move(batch));
  if (!flush(false)) {
    if (is_locked_) return false;
    // An emptied log may be all the room that it takes.
    session_->checkpoint();
    if (!flush(false)) drop_waiting();
  }
  attempt([&] { fold_old_calls(*session_, size_cap_); });
  return true;
}

void SessionKeeper::drop_waiting() {
  if (cause_of_loss_.empty()) cause_of_loss_ = last_trouble_;
  writer_.drop_waiting();
  if (!is_locked_ && !flush(true)) attempt([&] { writer_.write_status(now_ns()); });
}

void SessionKeeper::write_the_rest(EventBatch batch, const std::string& outcome) {
  session_->wait_for_locks(last_lock_wait_ms);
  bool is_open = write(std::move(batch));
  while (is_open && writer_.has_waiting()) is_open = write({});
  if (!is_open) drop_waiting();
  is_complete_ = is_open && attempt([&] {
                   limit_growth(*session_, path_.parent_path(), true);
                   writer_.mark_complete(outcome);
                 });
  if (!is_complete_ && cause_of_loss_.empty()) cause_of_loss_ = last_trouble_;
}

void SessionKeeper::fold_parts() {
  if (!attempt([&] { parts_.fold_into(*session_); })) {
    remark_ = "the child processes stay in the folder beside the session: " + last_trouble_;
    return;
  }
  attempt([&] {
    if (!shrink_to_cap(*session_, size_cap_)) {
      remark_ =
          "the session is over its size cap, because its functions, their source and the entries in use are";
    }
  });
}

void SessionKeeper::close() {
  if (!is_child_ && is_complete_) fold_parts();
  is_displaced_ = inode_of(path_) != inode_;
  if (is_displaced_) {
    // A file that was moved gets what its log holds. The log's name may be another session's by now.
    bool is_whole = session_->checkpoint();
    for (int round = 1; !is_whole && round < attempts_to_empty_the_log; ++round) {
      std::this_thread::sleep_for(rest_between_attempts);
      is_whole = session_->checkpoint();
    }
    session_.reset();
    remark_ = is_whole
                  ? ""
                  : fmt::format("; a moved one needs {}-wal beside it, under its new name", path_.string());
    if (!is_whole || inode_of(path_) != 0) return;
    for (const char* suffix : {"-wal", "-shm"}) unlink((path_.string() + suffix).c_str());
    return;
  }
  for (int round = 1; !make_self_contained(*session_) && round < attempts_to_close && !is_child_; ++round) {
    std::this_thread::sleep_for(rest_between_attempts);
  }
  session_.reset();
}

std::string SessionKeeper::describe_losses() const {
  if (is_displaced_) {
    return fmt::format(
        "{} was deleted or moved during the recording; unless it was moved, its {} calls are lost{}",
        path_.string(), writer_.calls(), remark_);
  }
  if (writer_.dropped() > 0) {
    return fmt::format(
        "{} events were dropped from the recording: {}", writer_.dropped(),
        cause_of_loss_.empty() ? "they came faster than they could be written" : cause_of_loss_);
  }
  return is_complete_ ? remark_ : "the session could not be marked as complete: " + cause_of_loss_;
}

}  // namespace jitscope::storage
