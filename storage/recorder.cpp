#include "storage/recorder.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include "engine/core/clock.h"
#include "engine/runtime/thread_pool.h"
#include "storage/commands.h"
#include "storage/device_keeper.h"
#include "storage/session_writer.h"

namespace jitscope::storage {
namespace {

/// Commands wait this long at most, and a ring buffer must last this long.
constexpr std::chrono::milliseconds poll_interval{20};
/// What a crash can lose.
constexpr int64_t write_interval_ns = 100'000'000;
constexpr int attempts_to_fold = 5;

}  // namespace

class Recorder::Thread {
 public:
  explicit Thread(Database session)
      : session_(std::make_unique<Database>(std::move(session))), writer_(*session_, now_ns()) {}

  std::promise<std::string> outcome;
  std::promise<std::string> trouble;

  void run() {
    std::future<std::string> ending = outcome.get_future();
    int64_t written_at = now_ns();
    while (ending.wait_for(poll_interval) != std::future_status::ready) {
      attempt([&] { commands_.take(*session_); });
      EventLog::shared().drain(batch_);
      if (now_ns() - written_at < write_interval_ns && !is_batch_large()) continue;
      written_at = now_ns();
      write();
    }
    EventLog::shared().drain(batch_);
    write();
    commands_.finish();
    attempt([&] { writer_.mark_complete(ending.get()); });
    for (int round = 0; round < attempts_to_fold && !make_self_contained(*session_); ++round) {
      std::this_thread::sleep_for(poll_interval);
    }
    session_.reset();
    trouble.set_value(first_trouble_);
  }

 private:
  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (first_trouble_.empty()) first_trouble_ = error.what();
    }
  }

  /// No ring is drained during a write, so none may take long.
  [[nodiscard]] bool is_batch_large() const {
    constexpr size_t many_calls = 8192;
    return std::ranges::any_of(
        batch_.threads, [](const EventBatch::ThreadCalls& own) { return own.calls.size() > many_calls; });
  }

  void write() {
    attempt([&] {
      devices_.note(batch_);
      devices_.write(*session_);
    });
    attempt([&] { writer_.write(std::exchange(batch_, {}), now_ns()); });
  }

  std::unique_ptr<Database> session_;
  SessionWriter writer_;
  CommandTaker commands_;
  DeviceKeeper devices_;
  EventBatch batch_;
  std::string first_trouble_;
};

Recorder::Recorder(const std::filesystem::path& path, const SessionInfo& info, bool overwrite)
    : process_(getpid()) {
  EventLog& log = EventLog::shared();
  if (log.recording() != 0) {
    throw UserError("this process is being recorded already, and one recording holds everything");
  }
  thread_ = std::make_shared<Thread>(create_session(path, info, overwrite));
  // The thread's own reference also keeps a forked child from ever closing the parent's connection.
  start_background_thread([thread = thread_] { thread->run(); });
  log.open();
  for (const SettingChange& change : SettingsStore::shared().changes()) log.post(0, change);
}

std::string Recorder::finish(const std::string& outcome) {
  const std::shared_ptr<Thread> thread = std::exchange(thread_, nullptr);
  if (!thread || getpid() != process_) return "";
  EventLog::shared().close();
  std::future<std::string> trouble = thread->trouble.get_future();
  thread->outcome.set_value(outcome);
  return trouble.get();
}

}  // namespace jitscope::storage
