#include "storage/record/session_writer.h"

#include <algorithm>
#include <ctime>
#include <ranges>
#include <utility>

#include "engine/core/clock.h"
#include "storage/format/call_chunk.h"
#include "storage/record/event_rows.h"

namespace jitscope::storage {
namespace {

constexpr size_t most_calls_per_chunk = 16'384;
/// About 40 MB.
constexpr int64_t most_waiting_calls = 500'000;
constexpr int64_t most_waiting_events = 50'000;
/// Those that are lost show as unsampled time. The frames of a batch weigh as much as many samples.
constexpr size_t most_waiting_samples = 500'000;
constexpr size_t samples_per_batch = 200;
/// No ring is drained during a write, so none may take long.
constexpr int64_t longest_write_ns = 25'000'000;
/// Totals that take longer than this to write may use only a share of the time, for the same reason.
constexpr int64_t cheap_totals_ns = 8'000'000;
constexpr int64_t rests_per_totals = 12;

/// Unlike the wall's clock, it does not take a busy machine for much work.
int64_t thread_time_ns() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

int64_t calls_in(const EventBatch& batch) {
  int64_t calls = 0;
  for (const EventBatch::ThreadCalls& own : batch.threads) calls += std::ssize(own.calls);
  return calls;
}

}  // namespace

void SessionWriter::add(EventBatch batch, int64_t process) {
  totals_.add(batch);
  dropped_ += batch.dropped;
  calls_ += calls_in(batch);
  for (EventBatch::ThreadCalls& own : batch.threads) {
    for (Call& call : own.calls) {
      call.start_ns -= start_ns_;
      self_ns_ += call.duration_ns - call.children_ns;
    }
  }
  if (batch.empty()) return;
  waiting_.push_back({std::move(batch), process});
  shed_load();
}

void SessionWriter::shed_load() {
  int64_t calls = 0;
  int64_t events = 0;
  size_t samples = 0;
  // Calls go first, because later ones make sense without them, but not without the events.
  for (Waiting& each : std::views::reverse(waiting_)) {
    if (calls > most_waiting_calls) dropped_ += calls_in({.threads = std::exchange(each.batch.threads, {})});
    if (events > most_waiting_events) dropped_ += std::ssize(std::exchange(each.batch.events, {}));
    if (samples > most_waiting_samples) each.batch.sampled = {};
    samples += samples_per_batch + each.batch.sampled.samples.size() + each.batch.sampled.stacks.nodes.size();
    calls += calls_in(each.batch);
    events += std::ssize(each.batch.events);
  }
  std::erase_if(waiting_, [](const Waiting& each) { return each.batch.empty(); });
}

void SessionWriter::drop_waiting() {
  for (const Waiting& each : std::exchange(waiting_, {})) {
    dropped_ += calls_in(each.batch) + std::ssize(each.batch.events);
  }
}

void SessionWriter::flush(int64_t time_ns) {
  const int64_t began_ns = now_ns();
  auto next = waiting_.begin();
  bool has_written_totals = false;
  try {
    session_.write_atomically([&] {
      while (next != waiting_.end()) {
        write_batch(*next++);
        if (now_ns() - began_ns > longest_write_ns) break;
      }
      update_status(time_ns);
      // The hits of an entry need its row.
      if (next != waiting_.end() || began_ns < totals_due_ns_) return;
      const int64_t worked_ns = thread_time_ns();
      totals_.write(session_);
      has_written_totals = true;
      const int64_t taken_ns = thread_time_ns() - worked_ns;
      totals_due_ns_ = taken_ns < cheap_totals_ns ? 0 : began_ns + rests_per_totals * taken_ns;
    });
  } catch (const DatabaseError&) {
    sources_.forget();
    samples_ = {};
    throw;
  }
  waiting_.erase(waiting_.begin(), next);
  if (has_written_totals) totals_.mark_written();
}

void SessionWriter::update_status(int64_t time_ns) {
  session_.run("UPDATE session SET duration_ns = ?, dropped = ?", time_ns - start_ns_, dropped_);
  session_.run("UPDATE processes SET duration_ns = ?, dropped = ?, calls = ?, self_ns = ?",
               time_ns - start_ns_, dropped_, calls_, self_ns_);
}

void SessionWriter::write_status(int64_t time_ns) {
  session_.write_atomically([&] { update_status(time_ns); });
}

void SessionWriter::mark_complete(const std::string& outcome) {
  session_.write_atomically([&] {
    totals_.write(session_);
    session_.run("UPDATE session SET complete = 1, outcome = ?, dropped = ?", outcome, dropped_);
    session_.run("UPDATE processes SET complete = 1, outcome = ?, dropped = ?", outcome, dropped_);
  });
  totals_.mark_written();
}

void SessionWriter::write_samples(const SamplesTaken& sampled, int64_t process) {
  for (const StackFrame& frame : sampled.stacks.frames) {
    if (frame.role == StackFrame::Role::user) sources_.keep(frame.file);
  }
  const SampleChunk chunk = samples_.encode(sampled, start_ns_);
  session_.run("INSERT INTO sample_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", process, name_of(chunk.kind),
               chunk.start_ns, chunk.end_ns, chunk.work_ns, Blob{chunk.data});
}

void SessionWriter::write_batch(const Waiting& waiting) {
  if (!waiting.batch.sampled.empty()) write_samples(waiting.batch.sampled, waiting.process);
  for (const Event& event : waiting.batch.events) {
    write_event(session_, sources_, event, start_ns_, waiting.process);
  }
  for (const EventBatch::ThreadCalls& own : waiting.batch.threads) {
    for (std::span<const Call> rest = own.calls; !rest.empty();) {
      const std::span<const Call> calls = rest.first(std::min(rest.size(), most_calls_per_chunk));
      rest = rest.subspan(calls.size());
      session_.run("INSERT INTO call_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)", waiting.process, own.thread,
                   std::ranges::min(calls, {}, &Call::start_ns).start_ns, calls.back().end_ns(), calls.size(),
                   Blob{encode_calls(calls, own.values)});
    }
  }
}

}  // namespace jitscope::storage
