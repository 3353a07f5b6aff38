#pragma once

#include <string>

#include "engine/policy/event_log.h"
#include "storage/database.h"
#include "storage/session_totals.h"
#include "storage/source_keeper.h"

namespace jitscope::storage {

/// Writes batches of events into a session.
class SessionWriter {
 public:
  /// Times in the file count from `start_ns`.
  SessionWriter(Database& session, int64_t start_ns, bool keeps_sources = true)
      : session_(session), start_ns_(start_ns), sources_(keeps_sources ? &session : nullptr) {}

  /// One transaction. If it fails, the batch counts as dropped, though its calls still reach the totals.
  /// With many functions, the totals are brought up to date only every so often.
  void write(EventBatch batch, int64_t time_ns);
  /// Also writes the totals that are still due.
  void mark_complete(const std::string& outcome);

 private:
  void write_calls(EventBatch::ThreadCalls& own);

  Database& session_;
  int64_t start_ns_;
  int64_t dropped_ = 0;
  SourceKeeper sources_;
  SessionTotals totals_;
  int64_t totals_due_ns_ = 0;
};

}  // namespace jitscope::storage
