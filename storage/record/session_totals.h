#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "engine/records/event_log.h"
#include "engine/records/tally.h"
#include "storage/sqlite/database.h"

namespace jitscope::storage {

/// Keeps the tables that add calls up: `functions`, `callers`, `call_summaries` and the hits of `entries`.
class SessionTotals {
 public:
  void add(const EventBatch& batch);
  /// Writes the rows of the functions that have changed since `mark_written`.
  void write(Database& session) const;
  void mark_written();

 private:
  struct Sum {
    int64_t calls = 0;
    int64_t total_ns = 0;
    int64_t min_ns = INT64_MAX;
    int64_t max_ns = 0;

    void add(const Call& call, int64_t duration_ns);
  };

  struct Account {
    Tally tally;
    std::map<Device, BySide<Sum>> by_device;
    std::map<FunctionId, Sum> by_parent;
    std::map<EntryId, int64_t> unwritten_hits;
    bool has_changed = false;
  };

  Account& change(FunctionId function);

  std::unordered_map<FunctionId, Account> accounts_;
  std::vector<FunctionId> changed_;
  /// Freed during the latest batch, so that their last calls may come with the next.
  std::vector<FunctionId> just_freed_;
  /// Freed earlier. Their accounts go once they are written.
  std::vector<FunctionId> freed_;
};

}  // namespace jitscope::storage
