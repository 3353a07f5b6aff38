#include "storage/record/recorder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <optional>
#include <tuple>
#include <utility>

#include "engine/core/clock.h"
#include "engine/devices/registry.h"
#include "engine/runtime/host/thread_pool.h"
#include "storage/record/redaction.h"
#include "storage/record/session_keeper.h"
#include "storage/record/termination.h"
#include "storage/sqlite/descriptor_guard.h"
#include "storage/sqlite/fork_safety.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

/// Commands wait this long at most, and a ring buffer must last this long.
constexpr std::chrono::milliseconds poll_interval{20};
/// With one poll, what a crash can lose.
constexpr int64_t write_interval_ns = 80'000'000;
/// How long the program's exit waits for the last write.
constexpr std::chrono::seconds patience_at_exit{10};

/// No ring is drained during a write, so none may take long.
bool is_large(const EventBatch& batch) {
  constexpr size_t many_calls = 8192;
  return std::ranges::any_of(
      batch.threads, [](const EventBatch::ThreadCalls& own) { return own.calls.size() > many_calls; });
}

}  // namespace

class Recorder::Thread {
 public:
  /// A child's is quick: CPython drops the exception of a signal that comes during a fork's handlers.
  Thread(fs::path path, SessionInfo info, RecorderOptions options)
      : path_(std::move(path)), info_(std::move(info)), options_(std::move(options)) {
    if (info_.hides_source) redaction_.emplace(options_.hiding_key);
    if (!is_child()) {
      open();
      return;
    }
    termination::defer();
    take_live_settings();
  }

  std::promise<std::string> outcome;
  std::promise<std::string> losses;
  /// The program's events are all written. What follows takes time in proportion to the session.
  std::atomic<bool> is_tidying = false;

  void run() {
    const std::string trouble = record();
    if (is_child()) termination::stop_deferring();
    losses.set_value(trouble);
  }

 private:
  [[nodiscard]] bool is_child() const { return !options_.part_of.empty(); }

  void open() {
    keeper_ = std::make_unique<SessionKeeper>(path_, info_, options_.overwrite, options_.part_of, start_ns_);
  }

  void take_live_settings() {
    try {
      const std::vector<Assignment> live = Parts(path_, options_.part_of).live_settings();
      if (live != std::exchange(live_settings_, live)) SettingsStore::shared().assign(live, Origin::live);
    } catch (const UserError& error) {
      refusal_ = fmt::format("process {} did not take the live settings: {}", getpid(), error.what());
    }
  }

  EventBatch take_batch() {
    for (EventBatch::ThreadCalls& own : batch_.threads) {
      // One that was in progress at the fork is the parent's.
      if (is_child()) {
        std::erase_if(own.calls, [&](const Call& call) { return call.begin_tick <= options_.last_tick; });
      }
    }
    if (options_.sampler) batch_.sampled = options_.sampler->take();
    if (redaction_) redaction_->apply_to(batch_);
    return std::exchange(batch_, {});
  }

  /// Gives what was lost.
  std::string record() {
    try {
      if (is_child()) open();
    } catch (const std::exception& error) {
      return fmt::format("process {} was not recorded: {}", getpid(), error.what());
    }
    // Again now that the part exists, so that a change reaches it one way or the other.
    if (is_child()) take_live_settings();

    std::future<std::string> ending = outcome.get_future();
    const auto has_ended = [&](auto wait) { return ending.wait_for(wait) == std::future_status::ready; };
    for (int64_t written_at = now_ns(); true;) {
      const bool is_over = has_ended(poll_interval) || (is_child() && termination::is_due());
      if (descriptors_.were_closed()) {
        // Even closing the connection would close what the numbers stand for now.
        std::ignore = keeper_.release();
        return fmt::format("process {} closed the session's files, and its later calls are lost", getpid());
      }
      EventLog::shared().drain(batch_);
      if (is_over) break;
      keeper_->take_commands();
      if (now_ns() - written_at < write_interval_ns && !is_large(batch_) && !keeper_->has_waiting()) continue;
      written_at = now_ns();
      keeper_->write(take_batch());
    }
    keeper_->write_the_rest(take_batch(),
                            has_ended(std::chrono::seconds(0)) ? ending.get() : "was terminated");
    is_tidying = true;
    keeper_->close();
    if (!termination::is_due()) keeper_->wait_for_devices();
    const std::string trouble = keeper_->describe_losses();
    return trouble.empty() ? refusal_ : trouble;
  }

  fs::path path_;
  SessionInfo info_;
  RecorderOptions options_;
  int64_t start_ns_ = now_ns();
  DescriptorGuard descriptors_;
  std::unique_ptr<SessionKeeper> keeper_;
  std::optional<Redaction> redaction_;
  EventBatch batch_;
  std::vector<Assignment> live_settings_;
  std::string refusal_;
};

Recorder::Recorder(const fs::path& path, SessionInfo info, const RecorderOptions& options)
    : process_(getpid()) {
  EventLog& log = EventLog::shared();
  if (log.recording() != 0) {
    throw UserError("this process is being recorded already, and one recording holds everything");
  }
  if (!is_sqlite_usable()) throw UserError("a thread was stuck inside SQLite when this process was forked");
  guard_sqlite_against_forks();
  // A fork must not find the recorder's thread in the middle of the first such call.
  [[maybe_unused]] static const DeviceInfo cpu = describe_device(Device());
  info.id = id_;
  info.started_ns = now_since_1970_ns();
  info.hides_source = !options.hiding_key.empty();
  info.processes.resize(1);
  info.processes[0].is_child = !options.part_of.empty();
  const auto thread = std::make_shared<Thread>(path, std::move(info), options);
  log.open();
  for (const SettingChange& change : SettingsStore::shared().changes()) log.post(0, change);
  try {
    // The thread's own reference also keeps a forked child from ever closing the parent's connection.
    start_background_thread("jitscope-record", [thread] { thread->run(); });
  } catch (const std::system_error& error) {
    log.close();
    termination::stop_deferring();
    throw UserError(std::string("cannot start the recorder's thread: ") + error.what());
  }
  thread_ = thread;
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

}  // namespace jitscope::storage
