#include "storage/session_writer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "storage/call_chunk.h"
#include "storage/event_rows.h"
#include "storage/schema.h"

namespace jitscope::storage {
namespace {

constexpr ptrdiff_t most_calls_per_chunk = 16'384;

std::string replace_function_sql() {
  std::string sql = "INSERT OR REPLACE INTO functions (id, " + stats_columns() + ") VALUES (?";
  const FunctionStats example;
  for_each_field(example, [&](const char* /*name*/, const auto& /*field*/) { sql += ", ?"; });
  return sql + ")";
}

}  // namespace

void SessionWriter::write(EventBatch batch, int64_t now_ns) {
  add_to_totals(batch);
  dropped_ += batch.dropped;
  try {
    session_.write_atomically([&] {
      for (const Event& event : batch.events) write_event(session_, event, start_ns_);
      for (EventBatch::ThreadCalls& own : batch.threads) write_calls(own);
      write_totals();
      session_.run("UPDATE session SET duration_ns = ?, dropped = ?", now_ns - start_ns_, dropped_);
    });
  } catch (const DatabaseError&) {
    dropped_ += std::ssize(batch.events);
    for (const EventBatch::ThreadCalls& own : batch.threads) dropped_ += std::ssize(own.calls);
    throw;
  }
  changed_.clear();
}

void SessionWriter::mark_complete(const std::string& outcome) {
  session_.run("UPDATE session SET complete = 1, outcome = ?, dropped = ?", outcome, dropped_);
}

void SessionWriter::add_to_totals(const EventBatch& batch) {
  const auto tally_of = [&](FunctionId function) -> Tally& {
    return tallies_[*changed_.insert(function).first];
  };
  for (const EventBatch::ThreadCalls& own : batch.threads) {
    for (const Call& call : own.calls) tally_of(call.function).add(call);
  }
  for (const Event& event : batch.events) {
    // The journal also speaks of functions that are not called during the recording.
    if (event.function != 0 && !std::holds_alternative<Journaled>(event.what)) {
      tally_of(event.function).add(event.what);
    }
  }
}

void SessionWriter::write_calls(EventBatch::ThreadCalls& own) {
  std::vector<Call>& calls = own.calls;
  for (Call& call : calls) call.start_ns -= start_ns_;
  std::ranges::stable_sort(calls, {}, &Call::function);
  for (auto first = calls.begin(); first != calls.end();) {
    const auto limit = first + std::min(most_calls_per_chunk, calls.end() - first);
    const auto last = std::ranges::upper_bound(first, limit, first->function, {}, &Call::function);
    write_chunk(own, {first, last});
    first = last;
  }
}

void SessionWriter::write_chunk(const EventBatch::ThreadCalls& own, std::span<const Call> calls) {
  const FunctionId function = calls[0].function;
  std::map<Side, std::vector<int64_t>> durations;
  std::map<FunctionId, std::pair<int64_t, int64_t>> by_parent;
  std::map<EntryId, int64_t> hits;
  for (const Call& call : calls) {
    durations[call.side()].push_back(call.run_ns());
    auto& [count, total_ns] = by_parent[call.parent];
    ++count;
    total_ns += call.duration_ns;
    if (call.has(Call::hit)) ++hits[call.entry];
  }

  const int64_t start_ns = std::ranges::min(calls, {}, &Call::start_ns).start_ns;
  const std::string packed = encode_calls(calls, own.values);
  const int64_t chunk = session_.integer(
      "INSERT INTO call_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id", function, own.thread, start_ns,
      calls.back().start_ns + calls.back().duration_ns, calls.size(), Blob{packed});
  for (const auto& [side, times] : durations) {
    const auto [fastest, slowest] = std::ranges::minmax(times);
    session_.run("INSERT INTO call_summaries VALUES (?, ?, ?, ?, ?, ?, ?)", chunk, name_of(side),
                 times.size(), fastest, median(times), slowest, std::reduce(times.begin(), times.end()));
  }
  for (const auto& [parent, sums] : by_parent) {
    session_.run(
        "INSERT INTO callers VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET calls = calls + ?3, total_ns "
        "= total_ns + ?4",
        function, parent, sums.first, sums.second);
  }
  for (const auto& [entry, count] : hits) {
    session_.run("UPDATE entries SET hits = hits + ? WHERE id = ?", count, entry);
  }
}

void SessionWriter::write_totals() {
  static const std::string sql = replace_function_sql();
  for (const FunctionId function : changed_) {
    Query row = session_.query(sql, function);
    const FunctionStats stats = tallies_[function].stats();
    for_each_field(stats, [&](const char* /*name*/, const auto& field) { row.bind(field); });
    row.next();
  }
}

}  // namespace jitscope::storage
