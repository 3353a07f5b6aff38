#include "storage/recorder.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "engine/core/clock.h"
#include "engine/runtime/thread_pool.h"
#include "storage/commands.h"
#include "storage/device_keeper.h"
#include "storage/disk_room.h"
#include "storage/parts.h"
#include "storage/redaction.h"
#include "storage/session_writer.h"
#include "storage/size_cap.h"
#include "storage/termination.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

/// Commands wait this long at most, and a ring buffer must last this long.
constexpr std::chrono::milliseconds poll_interval{20};
/// With one poll, what a crash can lose.
constexpr int64_t write_interval_ns = 80'000'000;
/// While the program runs, a lock is not waited for: the batch waits instead, and the rings are drained.
constexpr int lock_wait_ms = 3;
constexpr int last_lock_wait_ms = 2000;
constexpr int attempts_to_close = 5;
/// How long the program's exit waits for one write, and a fork for the recorder.
constexpr std::chrono::seconds patience_at_exit{10};
constexpr int64_t patience_at_fork_ns = 1'000'000'000;

std::mutex in_sqlite;
thread_local bool has_paused = false;

ino_t inode_of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

class Recorder::Thread {
 public:
  Thread(const fs::path& path, const SessionInfo& info, const RecorderOptions& options)
      : options_(options),
        parts_(path, is_child() ? options.part_of : info.id),
        path_(is_child() ? parts_.new_path(info.id) : path),
        session_(std::make_unique<Database>(create_session(path_, info, options.overwrite))),
        inode_(inode_of(path_)),
        writer_(*session_, now_ns() - (now_since_1970_ns() - info.started_ns), !info.hides_source) {
    // The program may change its folder.
    path_ = fs::absolute(path_);
    if (info.hides_source) redaction_.emplace();
    session_->wait_for_locks(lock_wait_ms);
    if (!is_child()) return;
    // After the part exists, so that a change reaches it one way or the other.
    attempt([&] { SettingsStore::shared().assign(parts_.live_settings(), Origin::live); });
    termination::defer();
  }

  std::promise<std::string> outcome;
  std::promise<std::string> losses;
  /// The program's events are all written. What follows takes time in proportion to the session.
  std::atomic<bool> is_tidying = false;

  void run() {
    std::future<std::string> ending = outcome.get_future();
    const auto has_ended = [&](auto wait) { return ending.wait_for(wait) == std::future_status::ready; };
    int64_t written_at = now_ns();
    while (!has_ended(poll_interval) && !(is_child() && termination::is_due())) {
      EventLog::shared().drain(batch_);
      const std::scoped_lock lock(in_sqlite);
      take_commands();
      if (now_ns() - written_at < write_interval_ns && !is_batch_large() && !writer_.has_waiting()) continue;
      written_at = now_ns();
      write();
    }
    EventLog::shared().drain(batch_);
    {
      const std::scoped_lock lock(in_sqlite);
      write_the_rest(has_ended(std::chrono::seconds(0)) ? ending.get() : "was terminated");
      is_tidying = true;
      close();
    }
    if (is_child()) termination::stop_deferring();
    commands_.finish();
    losses.set_value(describe_losses());
  }

 private:
  [[nodiscard]] bool is_child() const { return !options_.part_of.empty(); }

  /// False if it failed. A lock is no trouble yet, since the step comes again.
  template <class Step>
  bool attempt(const Step& step) {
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

  void take_commands() {
    attempt([&] {
      commands_.take(*session_, [&] {
        if (!is_child()) attempt([&] { parts_.publish_live_settings(); });
      });
    });
  }

  /// No ring is drained during a write, so none may take long.
  [[nodiscard]] bool is_batch_large() const {
    constexpr size_t many_calls = 8192;
    return std::ranges::any_of(
        batch_.threads, [](const EventBatch::ThreadCalls& own) { return own.calls.size() > many_calls; });
  }

  bool flush(bool may_use_reserve) {
    return attempt([&] {
      limit_growth(*session_, path_.parent_path(), may_use_reserve);
      writer_.flush(now_ns());
    });
  }

  /// False if the file is locked, and all still waits.
  bool write() {
    attempt([&] {
      devices_.note(batch_);
      devices_.write(*session_);
    });
    if (redaction_) redaction_->apply_to(batch_);
    writer_.add(std::exchange(batch_, {}));
    if (!flush(false)) {
      if (is_locked_) return false;
      // An emptied log may be all the room that it takes.
      session_->try_execute("PRAGMA wal_checkpoint(RESTART)");
      if (!flush(false)) drop_waiting();
    }
    if (options_.most_bytes > 0) attempt([&] { fold_old_calls(*session_, options_.most_bytes); });
    return true;
  }

  void drop_waiting() {
    if (cause_of_loss_.empty()) cause_of_loss_ = last_trouble_;
    writer_.drop_waiting();
    if (!is_locked_ && !flush(true)) attempt([&] { writer_.write_status(now_ns()); });
  }

  void write_the_rest(const std::string& how_it_ended) {
    session_->wait_for_locks(last_lock_wait_ms);
    bool is_open = write();
    while (is_open && writer_.has_waiting()) is_open = write();
    if (!is_open) drop_waiting();
    is_complete_ = is_open && attempt([&] {
                     limit_growth(*session_, path_.parent_path(), true);
                     writer_.mark_complete(how_it_ended);
                   });
    if (!is_complete_ && cause_of_loss_.empty()) cause_of_loss_ = last_trouble_;
  }

  void close() {
    is_displaced_ = inode_of(path_) != inode_;
    if (is_displaced_) {
      // A file that was moved gets what its log holds. The log's name may be another session's by now.
      session_->try_execute("PRAGMA wal_checkpoint(TRUNCATE)");
      session_.reset();
      if (inode_of(path_) != 0) return;
      for (const char* suffix : {"-wal", "-shm"}) unlink((path_.string() + suffix).c_str());
      return;
    }
    if (!is_child() && is_complete_) {
      has_unfolded_parts_ = !attempt([&] { parts_.fold_into(*session_); });
      if (options_.most_bytes > 0) attempt([&] { shrink_to_cap(*session_, options_.most_bytes); });
    }
    for (int round = 1; !make_self_contained(*session_) && round < attempts_to_close && !is_child();
         ++round) {
      std::this_thread::sleep_for(poll_interval);
    }
    session_.reset();
  }

  [[nodiscard]] std::string describe_losses() const {
    if (is_displaced_) {
      return fmt::format(
          "{} was deleted or moved during the recording; unless it was moved, its {} calls are lost",
          path_.string(), writer_.calls());
    }
    if (writer_.dropped() > 0) {
      return fmt::format(
          "{} events were dropped from the recording: {}", writer_.dropped(),
          cause_of_loss_.empty() ? "they came faster than they could be written" : cause_of_loss_);
    }
    if (!is_complete_) return "the session could not be marked as complete: " + cause_of_loss_;
    return has_unfolded_parts_ ? "the child processes stay in the folder beside the session: " + last_trouble_
                               : "";
  }

  RecorderOptions options_;
  Parts parts_;
  fs::path path_;
  std::unique_ptr<Database> session_;
  ino_t inode_;
  SessionWriter writer_;
  std::optional<Redaction> redaction_;
  CommandTaker commands_;
  DeviceKeeper devices_;
  EventBatch batch_;
  std::string last_trouble_;
  std::string cause_of_loss_;
  bool is_locked_ = false;
  bool is_complete_ = false;
  bool is_displaced_ = false;
  bool has_unfolded_parts_ = false;
};

Recorder::Recorder(const fs::path& path, SessionInfo info, const RecorderOptions& options)
    : process_(getpid()) {
  EventLog& log = EventLog::shared();
  if (log.recording() != 0) {
    throw UserError("this process is being recorded already, and one recording holds everything");
  }
  info.id = id_;
  info.started_ns = now_since_1970_ns();
  info.processes.resize(1);
  info.processes[0].is_child = !options.part_of.empty();
  const auto thread = std::make_shared<Thread>(path, info, options);
  log.open();
  try {
    // The thread's own reference also keeps a forked child from ever closing the parent's connection.
    start_background_thread([thread] { thread->run(); });
  } catch (const std::system_error& error) {
    log.close();
    termination::stop_deferring();
    throw UserError(std::string("cannot start the recorder's thread: ") + error.what());
  }
  thread_ = thread;
  for (const SettingChange& change : SettingsStore::shared().changes()) log.post(0, change);
}

std::string Recorder::finish(const std::string& outcome) {
  const std::shared_ptr<Thread> thread = std::exchange(thread_, nullptr);
  if (!thread || getpid() != process_) return "";
  EventLog::shared().close();
  std::future<std::string> losses = thread->losses.get_future();
  thread->outcome.set_value(outcome);
  while (losses.wait_for(patience_at_exit) != std::future_status::ready) {
    if (!thread->is_tidying) return "the disk does not answer, so the session is left incomplete";
  }
  return losses.get();
}

bool Recorder::pause() {
  const int64_t deadline_ns = now_ns() + patience_at_fork_ns;
  while (!in_sqlite.try_lock()) {
    if (now_ns() > deadline_ns) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return has_paused = true;
}

void Recorder::resume() {
  if (std::exchange(has_paused, false)) in_sqlite.unlock();
}

}  // namespace jitscope::storage
