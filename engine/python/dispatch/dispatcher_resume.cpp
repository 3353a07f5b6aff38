// The part of Dispatcher that takes a call on from a callback or a graph break.

#include <fmt/format.h>

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/graph/print.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/capture/language/inlining.h"
#include "engine/python/dispatch/dispatcher.h"
#include "engine/python/dispatch/tracing.h"
#include "engine/python/execution/call_stack.h"
#include "engine/python/execution/compile_wait.h"

namespace jitscope::python {
namespace {

using Kind = ExitPlan::Kind;

constexpr size_t most_segments_at_a_place = 8;
/// A place in a loop may see something new at every iteration, whatever the mode.
constexpr int most_captures_at_a_place = 32;
/// Or else a function with many such places would compile for minutes.
constexpr int most_segments_displaced = 32;
/// Each branch that changes a type doubles the paths, and each of them would compile the rest anew.
constexpr int most_captures_after_splits = 8;
/// The eager side on a device has only the host to fall back on, and no entries to spread its signatures
/// over.
constexpr int op_by_op_allowance = 8;
constexpr int most_idle_calls = 8;

/// Python has loaded what it may be about to update. CPython lets no other thread in before the store, as a
/// graph or a wait for one would.
py::object step_through_update(LiveFrames& frames) {
  const size_t depth = frames.size();
  py::object result;
  for (int steps = frames.back().code->steps_through_store(frames.back().instruction);
       steps > 0 && frames.size() == depth; --steps) {
    result = run_in_cpython(frames, Continuation::Kind::step);
  }
  return result;
}

/// Gives the function's result, or null if frames are left.
py::object do_pythons_part(LiveFrames& frames, Kind kind) {
  if (kind == Kind::finishes) return run_in_cpython(frames, Continuation::Kind::finish);
  py::object result;
  if (kind == Kind::steps) {
    const Opcode opcode = (*frames.back().code)[frames.back().instruction].opcode;
    result = run_in_cpython(frames, Continuation::Kind::step);
    const bool has_loaded = !result && (opcode == Opcode::load_item || opcode == Opcode::load_attribute);
    if (has_loaded && do_other_threads_exist()) result = step_through_update(frames);
  }
  // A chain of graphs may never give CPython its own chance to look.
  if (result || !(is_interruption_pending() || is_lock_requested())) return result;
  return run_in_cpython(frames, Continuation::Kind::pause);
}

Fallback at_line_of(const LiveFrames& frames, const char* reason) {
  if (frames.empty()) return {.reason = reason};
  const LiveFrame& frame = frames.back();
  return {frame.code->file, (*frame.code)[frame.instruction].line, reason};
}

}  // namespace

py::object Dispatcher::carry_on(Entry& entry, CapturedGraph::Outcome outcome, Serving& serving) {
  // It owns the outcome's exit.
  std::shared_ptr<Segment> segment;
  OpScope& scope = CallStack::of_this_thread().scope;
  while (!outcome.result) {
    // An inlined function may enter an autocast block.
    const bool is_in_jitted =
        std::ranges::any_of(outcome.frames, [](const LiveFrame& each) { return each.code->is_jitted; });
    const ScopeChange inlined(scope,
                              {scope.precision, scope.backend_policy, scope.covers_arrays || is_in_jitted});
    const int64_t start_ns = now_ns();
    const auto note = [&] {
      if (outcome.exit != nullptr && outcome.exit->kind != Kind::is_interrupted) {
        note_side_exit(outcome.exit->side_exit, start_ns);
      }
    };
    try {
      const bool waits_on = std::exchange(serving.has_stopped_waiting, false);
      const Kind without_exit = waits_on ? Kind::resumes : Kind::finishes;
      outcome.result =
          do_pythons_part(outcome.frames, outcome.exit != nullptr ? outcome.exit->kind : without_exit);
    } catch (const py::error_already_set&) {
      note();
      throw;
    }
    note();
    if (outcome.result) break;
    serving.has_split = outcome.exit != nullptr && outcome.exit->kind == Kind::splits;
    outcome.exit = nullptr;
    // Python's part may have started a debugger.
    if (why_watched() != nullptr) continue;
    const std::vector<PyObject*> objects = objects_in(outcome.frames);
    const VectorCall rest{Py_None,
                          objects.data(),
                          objects.size(),
                          nullptr,
                          nullptr,
                          scope.mixing(policy_->settings()),
                          serving.call.device,
                          scope.math_under(policy_->settings())};
    Slots slots(rest);
    segment = find_segment(entry, outcome.frames, slots, serving);
    if (!segment) continue;
    CapturedGraph::Outcome next = run_segment(*segment, slots, serving.call);
    if (next.declined != nullptr) {
      note_fallback({.reason = next.declined});
      continue;
    }
    if (next.exit->has_worked && !entry.is_op_by_op) serving.call.flags |= Call::ran_graph;
    outcome = std::move(next);
  }
  return std::move(outcome.result);
}

std::shared_ptr<Dispatcher::Segment> Dispatcher::find_segment(Entry& entry, const LiveFrames& frames,
                                                              Slots& slots, Serving& serving) {
  PlaceKey key;
  for (const LiveFrame& frame : frames) {
    std::vector<bool> is_set;
    is_set.reserve(frame.locals.size() + frame.stack.size());
    for (const py::object& local : frame.locals) is_set.push_back(static_cast<bool>(local));
    for (const py::object& item : frame.stack) is_set.push_back(static_cast<bool>(item));
    key.emplace_back(frame.code, frame.instruction, std::move(is_set));
  }
  Place& place = entry.places[std::move(key)];
  std::shared_ptr<Segment> segment;
  // By index, because another thread may get in whenever a guard allocates.
  for (size_t position = 0; position < place.segments.size() && !segment; ++position) {
    std::shared_ptr<Segment> candidate = place.segments[position];
    if (first_failure(candidate->guards.checks, slots)) continue;
    segment = std::move(candidate);
    if (position < place.segments.size()) std::swap(place.segments[0], place.segments[position]);
  }
  if (segment && (segment->executable || segment->has_failed)) return segment->has_failed ? nullptr : segment;
  const int allowance = entry.is_op_by_op ? op_by_op_allowance : 1;
  const bool is_full = place.segments.size() >= most_segments_at_a_place * allowance;
  const bool keeps_changing =
      place.captures >= most_captures_at_a_place * allowance ||
      (is_full && entry.segments_displaced >= most_segments_displaced * allowance) ||
      (serving.has_split && entry.captures_after_splits >= most_captures_after_splits);
  const int64_t start_ns = now_ns();
  if (!segment && keeps_changing) {
    note_fallback(at_line_of(frames, "what reaches this line keeps changing"));
    return nullptr;
  }
  if (!entry.is_op_by_op && !(segment ? may_compile(*segment) : policy_->may_capture(start_ns))) {
    note_fallback(at_line_of(frames, "the time for compiling was used up before the code from here"));
    return nullptr;
  }
  if (!segment) {
    ++place.captures;
    if (serving.has_split) ++entry.captures_after_splits;
    segment = entry.is_op_by_op ? build_op_by_op(frames, slots, place.captures > 1)
                                : capture_segment(entry, frames, slots);
    if (place.segments.size() >= most_segments_at_a_place * allowance) {
      const std::shared_ptr<Segment> oldest = std::move(place.segments.back());
      place.segments.pop_back();
      ++entry.segments_displaced;
      const size_t nodes = oldest->captured.graph ? count_nodes(*oldest->captured.graph) : 0;
      const size_t bytes = oldest->executable ? oldest->executable->code_bytes() : 0;
      if (!entry.is_op_by_op) {
        grow(entry, {entry.added.entry, -static_cast<int64_t>(nodes), -static_cast<int64_t>(bytes)},
             start_ns);
      }
    }
    place.segments.insert(place.segments.begin(), segment);
  }
  if (!segment->has_failed && !segment->executable) {
    serving.has_stopped_waiting = !advance_compile(entry, *segment);
  }
  serving.was_held_up = true;
  serving.call.overhead_ns += now_ns() - start_ns;
  // Other threads ran during the compile, so what the guards read may be stale.
  return segment->executable && !first_failure(segment->guards.checks, slots) ? segment : nullptr;
}

void Dispatcher::grow(Entry& entry, const input::Grew& grew, int64_t start_ns, std::string graph) {
  const bool is_held = policy_->cache().find(grew.entry) != nullptr;
  entry.added.nodes += grew.nodes;
  entry.added.bytes += grew.bytes;
  live_.apply(id_, grew);
  report(EntryGrew{grew.entry, grew.nodes, is_held ? grew.bytes : 0, grew.duration_ns, std::move(graph),
                   start_ns});
  if (is_held) note_if_refused(grew.entry);
  live_.tidy_up();
}

std::shared_ptr<Dispatcher::Segment> Dispatcher::capture_segment(Entry& entry, const LiveFrames& frames,
                                                                 Slots& slots) {
  const int64_t start_ns = now_ns();
  Capture captured = capture_as_advised(slots, &frames);
  input::Grew grew{.entry = entry.added.entry, .symbols = captured.guards.symbols};
  grew.duration_ns = grew.waited_ns = now_ns() - start_ns;
  auto segment = std::make_shared<Segment>(Segment{.guards = std::move(captured.guards)});
  if (auto* why = std::get_if<Fallback>(&captured.outcome)) {
    segment->has_failed = true;
    note_fallback(std::move(*why));
    grow(entry, grew, start_ns);
    return segment;
  }
  segment->captured = std::move(std::get<CapturedGraph>(captured.outcome));
  const Graph& graph = *segment->captured.graph;
  grew.nodes = segment->nodes = static_cast<int64_t>(count_nodes(graph));
  mark_inlined(captured.inlined);
  const LiveFrame& frame = frames.back();
  segment->part = ++entry.later_parts;
  post_outline(entry.added.entry, *segment);
  grow(entry, grew, start_ns,
       fmt::format("from line {}:\n{}", (*frame.code)[frame.instruction].line, to_string(graph)));
  return segment;
}

bool Dispatcher::may_compile(const Segment& segment) const {
  return segment.job || policy_->can_afford_compile(segment.nodes, now_ns());
}

bool Dispatcher::advance_compile(Entry& entry, Segment& segment) {
  const CapturedGraph& captured = segment.captured;
  const bool has_work = std::ranges::any_of(captured.exits, &ExitPlan::has_worked);
  CompileResult result;
  int64_t waited_ns = 0;
  if (segment.job && CompileQueue::shared().is_done(*segment.job)) {
    result = segment.job->result;
  } else if (!has_work || policy_->waits_for(captured.eager_guess_ns,
                                             static_cast<int64_t>(count_nodes(*captured.graph)))) {
    if (!segment.job) segment.job = std::make_shared<CompileJob>(captured.graph, Target{captured.device});
    const std::shared_ptr<CompileJob> job = segment.job;
    const int64_t start_ns = now_ns();
    if (!wait_until_interrupted(job)) return false;
    result = job->result;
    waited_ns = std::min(result.duration_ns, now_ns() - start_ns);
  } else {
    if (!segment.job && may_compile(segment)) {
      segment.job = CompileQueue::shared().submit(captured.graph, {captured.device});
    }
    return true;
  }
  if (segment.executable || segment.has_failed) return true;
  segment.job.reset();
  segment.executable = result.executable;
  segment.has_failed = !result.executable;
  if (segment.has_failed) note_fallback({.reason = result.error});
  const auto bytes = static_cast<int64_t>(result.executable ? result.executable->code_bytes() : 0);
  post_outline(entry.added.entry, segment);
  grow(entry,
       {entry.added.entry, 0, bytes, result.duration_ns, waited_ns, result.setup_ns, {}, result.contention},
       result.start_ns);
  return true;
}

void Dispatcher::note_idle(Entry& entry, const ExitPlan& first_exit, const Serving& serving) {
  if (serving.call.has(Call::ran_graph)) entry.idle_calls = -1;
  if (entry.idle_calls < 0 || (serving.was_held_up && policy_->measures())) return;
  const SideExit& side_exit = first_exit.side_exit;
  if (first_exit.kind != Kind::returns) note_fallback({side_exit.file, side_exit.line, side_exit.reason});
  entry.idle_calls = std::min(entry.idle_calls + 1, most_idle_calls);
  if (entry.idle_calls == most_idle_calls && policy_->measures()) {
    live_.apply(id_, input::Idled{entry.added.entry});
    update_status();
  }
}

}  // namespace jitscope::python
