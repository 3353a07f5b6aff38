#include "engine/python/dispatch/loop_run.h"

#include "engine/python/bytecode/borrowed_frame.h"
#include "engine/python/capture/language/inlining.h"
#include "engine/python/dispatch/call_ending.h"
#include "engine/python/dispatch/continuations.h"
#include "engine/python/dispatch/side_exits.h"
#include "engine/python/dispatch/tracing.h"

namespace jitscope::python {
namespace {

bool is_at_the_head(const LiveFrames& frames) {
  return frames.size() == 1 && frames[0].instruction == frames[0].code->taken_loop()->head;
}

bool needs_its_frame(const LiveFrames& frames) {
  return frames.size() == 1 && frames[0].code->taken_loop()->needs_its_frame[frames[0].instruction];
}

}  // namespace

const ExitPlan* LoopRun::run_part(GraphPart& part, LiveFrames& frames, Slots& slots) {
  const auto countdown = frames[0].locals.back().cast<int64_t>();
  CapturedGraph::Outcome outcome = part.run_in(unit_, slots, state_.call);
  slots.forget_fetched();
  if (outcome.declined) {
    unit_.status.note_fallback({.reason = *outcome.declined});
    drop_names(frames[0]);
    return nullptr;
  }
  for (size_t counter = 0; counter < outcome.counters.size(); ++counter) {
    for (const FunctionId id : part.captured.counted_calls[counter]) {
      Unit* callee = outcome.counters[counter] == 0 ? nullptr : LivePolicy::shared().find(id);
      if (callee != nullptr) {
        callee->reporter.note_inlined_calls(outcome.counters[counter], state_.call.start_ns);
      }
    }
  }
  if (outcome.exit->has_worked) state_.call.flags |= Call::ran_graph;
  std::swap(frames, outcome.frames);
  const int64_t iterations = countdown - store_names(outcome.frames[0], frames[0]);
  state_.call.iterations += iterations;
  exits_.note_iterations(iterations);
  return outcome.exit;
}

const ExitPlan* LoopRun::run_continuation(LiveFrames& frames, Math math) {
  if (!seeks_graphs_ || state_.is_overdue() || why_watched()) return nullptr;
  load_names(frames[0], 0);
  const std::vector<PyObject*> objects = objects_in(frames);
  const VectorCall rest{.callable = Py_None,
                        .arguments = objects.data(),
                        .positional = objects.size(),
                        .device = state_.call.device,
                        .math = math,
                        .frames = &frames,
                        .deadline_ns = state_.deadline_ns};
  Slots slots(rest);
  continuation_ = find_continuation(unit_, entry_, frames, slots, state_);
  if (continuation_) return run_part(*continuation_, frames, slots);
  drop_names(frames[0]);
  return nullptr;
}

bool LoopRun::go_through_python(const ExitPlan* exit, LiveFrames& frames) {
  using Kind = ExitPlan::Kind;
  const Kind kind = exit == nullptr ? Kind::finishes : exit->kind;
  if (kind == Kind::hands_back) return true;
  if (kind == Kind::is_interrupted && is_at_the_head(frames)) return true;
  if (exit != nullptr && !exits_.note_exit(frames[0].instruction)) seeks_graphs_ = false;
  state_.has_split = kind == Kind::splits;
  const bool has_come_round = kind != Kind::steps && is_at_the_head(frames);
  if (frames.size() == 1 && (kind == Kind::finishes || has_come_round || !seeks_graphs_)) {
    if (exit != nullptr && kind != Kind::is_interrupted) {
      unit_.reporter.note_side_exit(exit->side_exit, now_ns());
    }
    return true;
  }
  if (exit == nullptr) {
    do_pythons_part(frames, kind);
  } else {
    take_side_exit(unit_, *exit, frames);
  }
  return is_at_the_head(frames) || needs_its_frame(frames);
}

void LoopRun::run(LiveFrames& frames, Slots& slots) {
  const ActivityScope on_a_side_exit(Activity::side_exit);
  const bool counts_by_itself = is_at_the_head(frames);
  const ExitPlan* const first_exit = run_part(entry_.start, frames, slots);
  if (first_exit == nullptr) return;
  bool is_counted = counts_by_itself;
  const ExitPlan* exit = first_exit;
  for (bool is_over = false; !is_over;) {
    const bool was_at_the_head = is_at_the_head(frames);
    is_over = go_through_python(exit, frames);
    is_counted = is_counted && is_over && was_at_the_head;
    if (!is_over) exit = run_continuation(frames, slots.call().math);
  }
  if (is_at_the_head(frames) && !is_counted) {
    ++state_.call.iterations;
    exits_.note_iterations(1);
  }
  if (!entry_.idle.has_seen_work()) note_if_idle(unit_, entry_, *first_exit, state_);
}

}  // namespace jitscope::python
