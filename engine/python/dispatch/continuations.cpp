#include "engine/python/dispatch/continuations.h"

#include <fmt/format.h>

#include "engine/core/clock.h"
#include "engine/graph/print.h"
#include "engine/python/dispatch/entries.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

int64_t code_bytes_of(const CompiledGraph& graph) {
  return graph.executable() == nullptr ? 0 : static_cast<int64_t>(graph.executable()->code_bytes());
}

std::shared_ptr<GraphPart> capture_continuation(Unit& unit, Entry& entry, const LiveFrames& frames,
                                                Slots& slots) {
  const int64_t start_ns = now_ns();
  std::optional<Capture> in_time = unit.capture(slots);
  if (!in_time) return nullptr;
  Capture& captured = *in_time;
  input::Grew grew{.entry = entry.id(), .symbols = captured.guards.symbols};
  grew.duration_ns = grew.waited_ns = now_ns() - start_ns;
  auto part = std::make_shared<GraphPart>(captured);
  if (auto* why = std::get_if<Fallback>(&captured.outcome)) {
    unit.status.note_fallback(std::move(*why));
    grow_entry(unit, entry, grew, start_ns);
    return part;
  }
  grew.nodes = part->nodes;
  unit.mark_inlined(captured.inlined);
  part->number = ++entry.later_parts;
  part->post_outline(unit, entry.id());
  const LiveFrame& frame = frames.back();
  grow_entry(unit, entry, grew, start_ns,
             fmt::format("from line {}:\n{}", (*frame.code)[frame.instruction].line,
                         to_string(*part->captured.graph)));
  return part;
}

bool may_compile(const FunctionPolicy& policy, const GraphPart& part) {
  return part.has_job() || policy.can_afford_compile(part.nodes, now_ns());
}

/// False if a signal has ended the wait.
bool advance_continuation(Unit& unit, Entry& entry, GraphPart& part, const Call& call) {
  if (!part.is_job_done()) {
    // One with no work takes no time to compile, and may lead to another that has some.
    if (part.has_work() && !unit.policy().waits_for(call, part.captured.eager_guess_ns, part.nodes)) {
      if (may_compile(unit.policy(), part)) part.compile_in_background();
      return true;
    }
    if (!part.wait_for_compile(CompiledGraph::AtSignal::stop_waiting)) return false;
  }
  const std::optional<CompiledGraph::Compiled> ended = part.collect();
  if (!ended) return true;
  const auto& [result, waited_ns] = *ended;
  if (!result.executable) unit.status.note_fallback({.reason = result.error});
  part.post_outline(unit, entry.id());
  grow_entry(unit, entry,
             {entry.id(),
              0,
              code_bytes_of(part),
              result.duration_ns,
              waited_ns,
              result.setup_ns,
              {},
              result.contention},
             result.start_ns);
  return true;
}

}  // namespace

std::shared_ptr<GraphPart> find_continuation(Unit& unit, Entry& entry, const LiveFrames& frames, Slots& slots,
                                             CallState& state) {
  ContinuationCache::Place& place = entry.continuations.place_of(frames);
  std::shared_ptr<GraphPart> part = place.find(slots);
  if (part && !part->is_pending()) return part->executable() == nullptr ? nullptr : part;

  const int64_t start_ns = now_ns();
  if (!part && !entry.continuations.may_capture(place, state.has_split)) {
    unit.status.note_fallback(fallback_at(frames, Why::continuation_keeps_changing));
    return nullptr;
  }
  if (!(part ? may_compile(unit.policy(), *part) : unit.policy().may_capture(start_ns))) {
    unit.status.note_fallback(fallback_at(frames, Why::continuation_over_budget));
    return nullptr;
  }
  state.was_held_up = true;
  if (!part) {
    part = capture_continuation(unit, entry, frames, slots);
    if (!part) {
      state.call.overhead_ns += now_ns() - start_ns;
      return nullptr;
    }
    if (const auto displaced = entry.continuations.add(place, part, state.has_split)) {
      grow_entry(unit, entry, {entry.id(), -displaced->nodes, -code_bytes_of(*displaced)}, start_ns);
    }
  }
  if (part->is_pending()) state.has_stopped_waiting = !advance_continuation(unit, entry, *part, state.call);
  state.call.overhead_ns += now_ns() - start_ns;
  // Other threads ran during the compile, so what the guards read may be stale.
  return part->executable() != nullptr && part->fits(slots) ? part : nullptr;
}

}  // namespace jitscope::python
