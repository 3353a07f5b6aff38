#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/policy/event_log.h"
#include "engine/policy/tally.h"
#include "storage/database.h"

namespace jitscope::storage {

/// Writes batches of events into a session.
class SessionWriter {
 public:
  /// Times in the file count from `start_ns`.
  SessionWriter(Database& session, int64_t start_ns) : session_(session), start_ns_(start_ns) {}

  /// One transaction. If it fails, the batch counts as dropped, though its calls still reach the totals.
  void write(EventBatch batch, int64_t now_ns);
  void mark_complete(const std::string& outcome);

 private:
  void add_to_totals(const EventBatch& batch);
  void write_calls(EventBatch::ThreadCalls& own);
  void write_chunk(const EventBatch::ThreadCalls& own, std::span<const Call> calls);
  void write_totals();

  Database& session_;
  int64_t start_ns_;
  int64_t dropped_ = 0;
  std::map<FunctionId, Tally> tallies_;
  std::set<FunctionId> changed_;
};

}  // namespace jitscope::storage
