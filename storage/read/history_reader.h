#pragma once

#include <cstdint>
#include <stop_token>

#include "storage/read/history.h"

namespace jitscope::storage {

/// Reads one session again and again as it grows, and unpacks each call only once.
class HistoryReader {
 public:
  /// After `patience_ns` it leaves the remaining calls for the next time. Throws UserError on a damaged
  /// session, and Cancelled.
  History read(SessionReader& session, int64_t patience_ns = never_ns, const std::stop_token& stop = {});

 private:
  /// False if some are left.
  bool read_calls(Database& db, int64_t patience_ns, const std::stop_token& stop);
  void read_schemas(Database& db);
  void read_journal(Database& db);
  void apply_journal(History& history) const;

  /// Ids mean something else once this has changed.
  std::pair<int64_t, size_t> numbering_;
  CallIndexBuilder calls_;
  SampleReader samples_;
  std::map<int64_t, int64_t> threads_;
  int64_t last_chunk_ = 0;
  std::shared_ptr<const std::unordered_map<SchemaId, CallSchema>> schemas_ =
      std::make_shared<const std::unordered_map<SchemaId, CallSchema>>();
  int64_t last_schema_ = 0;
  /// The inputs that pin entries or free them, with their process.
  std::vector<std::pair<int64_t, Journaled>> journal_;
  int64_t last_input_ = 0;
};

}  // namespace jitscope::storage
