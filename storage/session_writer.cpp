#include "storage/session_writer.h"

#include <algorithm>
#include <utility>

#include "engine/core/clock.h"
#include "storage/call_chunk.h"
#include "storage/event_rows.h"

namespace jitscope::storage {
namespace {

constexpr size_t most_calls_per_chunk = 16'384;
/// Totals that take longer than this to write may use only a share of the time, or the rings would overflow.
constexpr int64_t cheap_totals_ns = 3'000'000;
constexpr int64_t rests_per_totals = 12;

}  // namespace

void SessionWriter::write(EventBatch batch, int64_t time_ns) {
  totals_.add(batch);
  dropped_ += batch.dropped;
  const bool are_totals_due = now_ns() >= totals_due_ns_;
  try {
    session_.write_atomically([&] {
      for (const Event& event : batch.events) write_event(session_, sources_, event, start_ns_);
      for (EventBatch::ThreadCalls& own : batch.threads) write_calls(own);
      session_.run("UPDATE session SET duration_ns = ?, dropped = ?", time_ns - start_ns_, dropped_);
      if (!are_totals_due) return;
      const int64_t began_ns = now_ns();
      totals_.write(session_);
      const int64_t taken_ns = now_ns() - began_ns;
      totals_due_ns_ = taken_ns < cheap_totals_ns ? 0 : began_ns + rests_per_totals * taken_ns;
    });
  } catch (const DatabaseError&) {
    sources_.forget();
    dropped_ += std::ssize(batch.events);
    for (const EventBatch::ThreadCalls& own : batch.threads) dropped_ += std::ssize(own.calls);
    throw;
  }
  if (are_totals_due) totals_.mark_written();
}

void SessionWriter::mark_complete(const std::string& outcome) {
  session_.write_atomically([&] {
    totals_.write(session_);
    session_.run("UPDATE session SET complete = 1, outcome = ?, dropped = ?", outcome, dropped_);
  });
  totals_.mark_written();
}

void SessionWriter::write_calls(EventBatch::ThreadCalls& own) {
  for (Call& call : own.calls) call.start_ns -= start_ns_;
  for (std::span<const Call> rest = own.calls; !rest.empty();) {
    const std::span<const Call> calls = rest.first(std::min(rest.size(), most_calls_per_chunk));
    rest = rest.subspan(calls.size());
    session_.run("INSERT INTO call_chunks VALUES (NULL, ?, ?, ?, ?, ?)", own.thread,
                 std::ranges::min(calls, {}, &Call::start_ns).start_ns, calls.back().end_ns(), calls.size(),
                 Blob{encode_calls(calls, own.values)});
  }
}

}  // namespace jitscope::storage
