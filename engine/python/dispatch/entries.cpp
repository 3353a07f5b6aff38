#include "engine/python/dispatch/entries.h"

#include "engine/core/activity.h"
#include "engine/core/clock.h"
#include "engine/graph/print.h"
#include "engine/python/guards/guard_text.h"

namespace jitscope::python {
namespace {

/// With no limit on the count, a miss must not cost ever more.
constexpr size_t most_entries_compared = 32;

EntryId entries_created = 0;

Matcher matcher_for(std::shared_ptr<const Guards> guards, const PatternPtr& pattern) {
  Matcher matcher{.guards = std::move(guards), .size_class = size_class_of(work_of(*pattern))};
  SchemaReader& signature = matcher.signature;
  signature.arrays = arrays_tested_by(*matcher.guards);
  signature.schema.pattern = pattern;
  for (uint32_t position = 0; position < pattern->symbols.size(); ++position) {
    const Symbol& symbol = pattern->symbols[position];
    if (!symbol.is_free) continue;
    signature.schema.columns.push_back(position);
    signature.sources.push_back(matcher.guards->sources[position]);
    matcher.varies_in_size = matcher.varies_in_size || symbol.kind != Symbol::Kind::real;
  }
  return matcher;
}

EntryAdded describe_entry(const Entry& entry, EntryId id, const VectorCall& call) {
  const Pattern& pattern = *entry.noted.pattern;
  return {.entry = id,
          .signature = entry.guards->signature(describe_number_rules(call)),
          .guards = entry.guards->notes,
          .inlined = pattern.inlined,
          .graph = to_string(*entry.start.captured.graph),
          .reach = pattern.reach(),
          .nodes = pattern.nodes,
          .bytes = pattern.held_bytes,
          .device = pattern.device};
}

std::optional<Missed> explain_miss(const EntryCache& cache, const Entry& added, Slots& slots) {
  std::vector<std::shared_ptr<Entry>> held;
  for (const auto& each : cache.entries()) {
    if (held.size() < most_entries_compared && each->pattern->device == slots.call().device) {
      held.push_back(entry_of(*each));
    }
  }
  std::optional<Missed> nearest;
  for (const std::shared_ptr<Entry>& entry : held) {
    Missed missed{entry->id(), added.id(), differences_between(entry->noted, added.noted)};
    if (missed.differences.empty()) {
      // The new capture did not look at what differs.
      const std::optional<uint32_t> failed = first_failure(entry->guards->checks, slots);
      if (failed) missed.differences.push_back(entry->guards->explain_failure(*failed, slots));
    }
    const bool is_nearer = !nearest || missed.differences.size() < nearest->differences.size();
    if (!missed.differences.empty() && is_nearer) nearest = std::move(missed);
  }
  return nearest;
}

void report_new_entry(Unit& unit, const Entry& entry, std::optional<Missed> missed) {
  if (missed) {
    unit.reporter.report(*missed);
    unit.last_miss = std::move(missed->differences);
  }
  unit.reporter.report(entry.added);
  entry.start.post_outline(unit, entry.id());
  unit.reporter.report_guard_failures();
}

/// An entry that is over a limit keeps only its guards. Calls in progress hold the rest for as long as they
/// need it.
void strip_if_refused(Unit& unit, EntryId id) {
  CacheEntry* refused = unit.policy().cache().find_refusal(id);
  if (refused == nullptr || refused->pattern->is_refusal) return;
  const std::shared_ptr<Matcher> whole = matcher_of(*refused);
  refused->attachment = std::make_shared<Matcher>(*whole);
  unit.status.note_fallback({.reason = refused->refusal.value()});
}

}  // namespace

std::shared_ptr<Matcher> capture_entry(Unit& unit, Slots& slots, Call& call) {
  const ActivityScope capturing(Activity::capture);
  LivePolicy& live = LivePolicy::shared();
  const EntryCache& cache = unit.policy().cache();
  const Tick allowed_at = live.tick();
  numpy();
  const int64_t start_ns = now_ns();
  std::optional<Capture> in_time = unit.capture(slots);
  if (!in_time) return nullptr;
  Capture& captured = *in_time;
  NotedPattern noted = pattern_of(captured, slots, unit.id());
  const PatternPtr pattern = noted.pattern;
  const EntryId id = ++entries_created;
  GraphPart start(captured);
  Matcher recognises = matcher_for(start.guards, pattern);
  std::shared_ptr<Entry> entry;
  std::optional<Missed> missed;
  if (!pattern->is_refusal) {
    entry = std::make_shared<Entry>(recognises, std::move(noted), std::move(start));
    entry->added = describe_entry(*entry, id, slots.call());
    missed = explain_miss(cache, *entry, slots);
  }
  const std::shared_ptr<Matcher> matcher = entry ? entry : std::make_shared<Matcher>(std::move(recognises));
  const int64_t capture_ns = now_ns() - start_ns;

  // Calls may have moved on for good. One that comes back to an entry resumes its compile.
  for (const auto& earlier : cache.entries()) entry_of(*earlier)->start.hold_compile();
  live.apply(unit.id(), input::Captured{id, pattern, capture_ns, allowed_at}, call.start_ns);
  if (CacheEntry* held = cache.find(id)) {
    held->attachment = matcher;
    call.entry = id;
    entry->added.capture_ns = capture_ns;
    entry->added.mask_bit = held->mask_bit;
    report_new_entry(unit, *entry, std::move(missed));
  } else if (CacheEntry* refusal = cache.find_refusal(id)) {
    refusal->attachment = matcher;
  }
  strip_if_refused(unit, id);
  if (pattern->is_refusal) unit.status.note_fallback(std::get<Fallback>(captured.outcome));
  unit.status.update();
  live.tidy_up();
  // Explaining and tidying up have used the slots, and may have run other code.
  return matcher->fits(slots) ? matcher : nullptr;
}

void install_entry(Unit& unit, Entry& entry) {
  const std::optional<CompiledGraph::Compiled> ended = entry.start.collect();
  if (!ended) return;
  const auto& [result, waited_ns] = *ended;
  EntryCompiled& compiled = entry.compiled.emplace(EntryCompiled{.entry = entry.id(),
                                                                 .compile_ns = result.duration_ns,
                                                                 .waited_ns = waited_ns,
                                                                 .setup_ns = result.setup_ns,
                                                                 .error = result.error,
                                                                 .start_ns = result.start_ns});
  if (result.executable && unit.policy().cache().find(entry.id()) != nullptr) {
    compiled.kernels = std::ssize(result.executable->schedule().kernels);
    compiled.code_bytes = static_cast<int64_t>(result.executable->code_bytes());
  }
  LivePolicy& live = LivePolicy::shared();
  live.apply(unit.id(), input::Compiled{entry.id(), result.error.empty(), compiled.code_bytes,
                                        result.duration_ns, waited_ns, result.setup_ns, result.contention});
  unit.reporter.report(compiled);
  entry.start.post_outline(unit, entry.id());
  strip_if_refused(unit, entry.id());
  if (result.error.empty()) {
    unit.mark_inlined(entry.added.inlined);
  } else {
    unit.status.note_fallback({.reason = result.error});
  }
  unit.status.update();
  live.tidy_up();
}

void collect_finished_compiles(Unit& unit) {
  CompileHost host{unit};
  protocol::collect_compiles(host, unit.policy());
}

void grow_entry(Unit& unit, Entry& entry, const input::Grew& grew, int64_t start_ns, std::string graph) {
  const bool is_held = unit.policy().cache().find(entry.id()) != nullptr;
  entry.added.nodes += grew.nodes;
  entry.added.bytes += grew.bytes;
  LivePolicy::shared().apply(unit.id(), grew);
  unit.reporter.report(EntryGrew{entry.id(), grew.nodes, is_held ? grew.bytes : 0, grew.duration_ns,
                                 std::move(graph), start_ns});
  if (is_held) strip_if_refused(unit, entry.id());
  LivePolicy::shared().tidy_up();
}

}  // namespace jitscope::python
