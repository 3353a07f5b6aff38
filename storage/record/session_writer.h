#pragma once

#include <deque>
#include <string>

#include "engine/records/event_log.h"
#include "storage/format/sample_chunk.h"
#include "storage/format/session_file.h"
#include "storage/record/session_totals.h"
#include "storage/record/source_keeper.h"

namespace jitscope::storage {

/// Writes batches of events into a session. What writes throws DatabaseError, and then has changed nothing.
class SessionWriter {
 public:
  /// Times in the file count from `start_ns`.
  SessionWriter(Database& session, int64_t start_ns, bool keeps_sources = true)
      : session_(session), start_ns_(start_ns), sources_(keeps_sources ? &session : nullptr) {}

  /// It waits for `flush`. If too much does, the oldest is dropped. Dropped calls still reach the totals.
  void add(EventBatch batch, int64_t process = first_process);
  /// One short transaction, which may leave some waiting. With many functions, the totals are brought up to
  /// date only every so often.
  void flush(int64_t time_ns);
  void write(EventBatch batch, int64_t time_ns, int64_t process = first_process) {
    add(std::move(batch), process);
    flush(time_ns);
  }
  void drop_waiting();
  /// The duration and the count of what was dropped, which need no new page.
  void write_status(int64_t time_ns);
  /// Also writes the totals that are still due.
  void mark_complete(const std::string& outcome);

  [[nodiscard]] bool has_waiting() const { return !waiting_.empty(); }
  [[nodiscard]] int64_t dropped() const { return dropped_; }
  [[nodiscard]] int64_t calls() const { return calls_; }

 private:
  struct Waiting {
    EventBatch batch;
    int64_t process = first_process;
  };

  void write_samples(const SamplesTaken& sampled, int64_t process);
  void write_batch(const Waiting& waiting);
  void update_status(int64_t time_ns);
  void shed_load();

  Database& session_;
  int64_t start_ns_;
  int64_t dropped_ = 0;
  int64_t calls_ = 0;
  int64_t self_ns_ = 0;
  std::deque<Waiting> waiting_;
  SourceKeeper sources_;
  SampleEncoder samples_;
  SessionTotals totals_;
  int64_t totals_due_ns_ = 0;
};

}  // namespace jitscope::storage
