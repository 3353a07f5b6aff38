// The part of Dispatcher that captures and compiles entries.

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/graph/print.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/python/dispatch/cell_source.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/execution/compile_wait.h"
#include "engine/python/guards/guard_text.h"

namespace jitscope::python {
namespace {

/// With no limit on the count, a miss must not cost ever more.
constexpr size_t most_entries_compared = 32;

EntryId entries_created = 0;

}  // namespace

Capture Dispatcher::capture_as_advised(Slots& slots, const LiveFrames* frames) {
  Capture captured =
      capture(slots, [&](const Symbol& symbol) { return policy_->takes_as_input(symbol); }, codes_, frames);
  const FunctionInfo& info = introduced_.info;
  for (GuardNote& note : captured.guards.notes) {
    if (note.file.empty()) std::tie(note.file, note.line) = std::tie(info.file, info.line);
  }
  if (announced_in_ != 0) offer_cell_sources(captured.guards.notes);
  return captured;
}

std::optional<Missed> Dispatcher::explain_miss(const Entry& added, Slots& slots) {
  std::vector<std::shared_ptr<Entry>> held;
  for (const auto& each : policy_->cache().entries()) {
    if (held.size() < most_entries_compared && each->pattern->device == slots.call().device) {
      held.push_back(entry_of(*each));
    }
  }
  std::optional<Missed> nearest;
  for (const std::shared_ptr<Entry>& entry : held) {
    Missed missed{entry->added.entry, added.added.entry, differences_between(entry->noted, added.noted)};
    if (missed.differences.empty()) {
      // The new capture did not look at what differs.
      const std::optional<uint32_t> failed = first_failure(entry->guards.checks, slots);
      if (failed) missed.differences.push_back(entry->guards.explain_failure(*failed, slots));
    }
    if (!missed.differences.empty() &&
        (!nearest || missed.differences.size() < nearest->differences.size())) {
      nearest = std::move(missed);
    }
  }
  return nearest;
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::capture_entry(Slots& slots, Call& call) {
  const Tick allowed_at = live_.tick();
  numpy();
  const int64_t start_ns = now_ns();
  Capture captured = capture_as_advised(slots, nullptr);
  auto entry = std::make_shared<Entry>();
  entry->noted = pattern_of(captured, slots, id_);
  const Pattern& pattern = *entry->noted.pattern;
  entry->guards = std::move(captured.guards);
  entry->size_class = size_class_of(work_of(pattern));
  entry->signature.arrays = arrays_tested_by(entry->guards);
  entry->signature.schema.pattern = entry->noted.pattern;
  for (uint32_t position = 0; position < pattern.symbols.size(); ++position) {
    if (!pattern.symbols[position].is_free) continue;
    entry->signature.schema.columns.push_back(position);
    entry->signature.sources.push_back(entry->guards.sources[position]);
    entry->varies_in_size = entry->varies_in_size || pattern.symbols[position].kind != Symbol::Kind::real;
  }
  EntryAdded& added = entry->added;
  added.entry = ++entries_created;
  std::optional<Missed> missed;
  if (auto* graph = std::get_if<CapturedGraph>(&captured.outcome)) {
    entry->captured = std::move(*graph);
    added = {.entry = added.entry,
             .signature = entry->guards.signature(describe_number_rules(slots.call())),
             .guards = entry->guards.notes,
             .inlined = pattern.inlined,
             .graph = to_string(*entry->captured.graph),
             .reach = pattern.reach(),
             .nodes = pattern.nodes,
             .bytes = pattern.held_bytes,
             .device = pattern.device};
    missed = explain_miss(*entry, slots);
  }
  added.capture_ns = now_ns() - start_ns;

  live_.apply(id_, input::Captured{added.entry, entry->noted.pattern, added.capture_ns, allowed_at},
              call.start_ns);
  if (CacheEntry* held = policy_->cache().find(added.entry)) {
    held->attachment = entry;
    call.entry = added.entry;
    added.mask_bit = held->mask_bit;
    if (missed) {
      report(*missed);
      last_miss_ = std::move(missed->differences);
    }
    report(added);
    post_outline(added.entry, *entry);
    if (!failures_.counts.empty()) report(std::exchange(failures_, {}));
  } else if (CacheEntry* refusal = policy_->cache().find_refusal(added.entry)) {
    refusal->attachment = entry;
  }
  note_if_refused(added.entry);
  if (pattern.is_refusal) note_fallback(std::get<Fallback>(captured.outcome));
  update_status();
  live_.tidy_up();
  // Explaining and tidying up have used the slots, and may have run other code.
  return first_failure(entry->guards.checks, slots) ? nullptr : entry;
}

void Dispatcher::note_if_refused(EntryId entry) {
  CacheEntry* refused = policy_->cache().find_refusal(entry);
  if (refused == nullptr || refused->pattern->is_refusal) return;
  // Calls in progress keep the whole entry for as long as they need it.
  const std::shared_ptr<Entry> whole = entry_of(*refused);
  auto guards_only = std::make_shared<Entry>();
  guards_only->guards = whole->guards;
  guards_only->signature = whole->signature;
  refused->attachment = std::move(guards_only);
  limit_reasons_.insert(refused->refusal);
  note_fallback({.reason = refused->refusal});
}

bool Dispatcher::advance_compile(Entry& entry, Call& call) {
  CompileQueue& queue = CompileQueue::shared();
  if (entry.job && queue.is_done(*entry.job)) {
    install(entry, entry.job->result, 0);
  } else {
    const FunctionPolicy::Compile when = policy_->when_to_compile(call);
    if (when == FunctionPolicy::Compile::not_now) return false;
    const bool waits = when == FunctionPolicy::Compile::at_once;
    live_.apply(id_, input::Ordered{call.entry, call.has(Call::hit), call.size_class, waits}, call.start_ns);
    if (waits) {
      // If Ctrl-C ends the wait, the job goes on for the next call.
      if (!entry.job) {
        entry.job = std::make_shared<CompileJob>(entry.captured.graph, Target{entry.captured.device});
      }
      const std::shared_ptr<CompileJob> job = entry.job;
      const int64_t start_ns = now_ns();
      wait_through_signals(job);
      install(entry, job->result, std::min(job->result.duration_ns, now_ns() - start_ns));
    } else {
      entry.job = queue.submit(entry.captured.graph, {entry.captured.device});
    }
  }
  call.overhead_ns = ns_since_start(call);
  return entry.compiled.has_value();
}

void Dispatcher::install(Entry& entry, const CompileResult& result, int64_t waited_ns) {
  if (entry.compiled) return;
  // It may own the result.
  const std::shared_ptr<CompileJob> job = std::exchange(entry.job, nullptr);
  entry.executable = result.executable;
  EntryCompiled& compiled = entry.compiled.emplace(EntryCompiled{.entry = entry.added.entry,
                                                                 .compile_ns = result.duration_ns,
                                                                 .waited_ns = waited_ns,
                                                                 .setup_ns = result.setup_ns,
                                                                 .error = result.error,
                                                                 .start_ns = result.start_ns});
  if (entry.executable && policy_->cache().find(compiled.entry) != nullptr) {
    compiled.kernels = std::ssize(entry.executable->schedule().kernels);
    compiled.code_bytes = static_cast<int64_t>(entry.executable->code_bytes());
  }
  live_.apply(id_, input::Compiled{compiled.entry, compiled.error.empty(), compiled.code_bytes,
                                   result.duration_ns, waited_ns, result.setup_ns, result.contention});
  report(compiled);
  post_outline(compiled.entry, entry);
  note_if_refused(compiled.entry);
  if (compiled.error.empty()) {
    mark_inlined(entry.added.inlined);
  } else {
    note_fallback({.reason = compiled.error});
  }
  update_status();
  live_.tidy_up();
}

void Dispatcher::collect_finished_compiles() {
  const auto is_finished = [](const auto& held) {
    if (held->code != CodeState::ordered) return false;
    const std::shared_ptr<CompileJob>& job = entry_of(*held)->job;
    return job && job->done;
  };
  // Installing may evict, so the search starts afresh each time.
  const EntryCache::Entries& entries = policy_->cache().entries();
  for (auto next = std::ranges::find_if(entries, is_finished); next != entries.end();
       next = std::ranges::find_if(entries, is_finished)) {
    const std::shared_ptr<Entry> entry = entry_of(**next);
    install(*entry, entry->job->result, 0);
  }
}

}  // namespace jitscope::python
