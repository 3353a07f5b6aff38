#include "engine/python/dispatch/resume.h"

#include "engine/python/capture/language/inlining.h"
#include "engine/python/dispatch/side_exits.h"
#include "engine/python/dispatch/tracing.h"
#include "engine/python/execution/call_stack.h"

namespace jitscope::python {
namespace {

using ExitKind = ExitPlan::Kind;

bool leaves_work_to_python(const ExitPlan& exit) {
  return exit.kind == ExitKind::steps || exit.kind == ExitKind::finishes;
}

}  // namespace

py::object resume(Unit& unit, CapturedGraph::Outcome outcome, CallState& state,
                  const ContinuationFinder& find) {
  const ActivityScope on_a_side_exit(Activity::side_exit);
  // It owns the outcome's exit.
  std::shared_ptr<GraphPart> part;
  const OpScope& scope = CallStack::of_this_thread().scope;
  // Python's part may enter or leave an autocast block.
  const auto mixing = [&] { return scope.mixing(unit.policy().settings(), state.covers_arrays); };
  while (!outcome.result) {
    const bool waits_on = std::exchange(state.has_stopped_waiting, false);
    const ExitPlan* exit = std::exchange(outcome.exit, nullptr);
    // Python would finish in full precision. A check of sizes that were inputs cannot fail with constants.
    const bool may_be_failed_check = exit != nullptr && exit->kind == ExitKind::finishes;
    state.wants_constants = state.covers_arrays && may_be_failed_check && !state.wants_constants;
    if (state.wants_constants) {
      state.has_split = false;
    } else if (exit != nullptr) {
      const Precision before = mixing().precision;
      outcome.result = take_side_exit(unit, *exit, outcome.frames);
      const bool only_switched_precision = exit->kind == ExitKind::steps && mixing().precision != before;
      if (state.covers_arrays && before != Precision::keep && leaves_work_to_python(*exit) &&
          !only_switched_precision) {
        unit.status.note_full_precision(exit->side_exit.place);
      }
      state.has_split = exit->kind == ExitKind::splits;
    } else {
      outcome.result = do_pythons_part(outcome.frames, waits_on ? ExitKind::resumes : ExitKind::finishes);
      state.has_split = false;
    }
    if (outcome.result) break;
    // Python's part may have started a debugger.
    if (const std::optional<Why> watcher = why_watched()) {
      if (state.covers_arrays) unit.status.note_full_precision({.reason = *watcher});
      continue;
    }
    if (state.is_overdue()) continue;
    const std::vector<PyObject*> objects = objects_in(outcome.frames);
    const VectorCall rest{.callable = Py_None,
                          .arguments = objects.data(),
                          .positional = objects.size(),
                          .mixing = mixing(),
                          .device = state.call.device,
                          .math = scope.math_under(unit.policy().settings()),
                          .frames = &outcome.frames,
                          .deadline_ns = state.deadline_ns};
    Slots slots(rest);
    part = find(outcome.frames, slots);
    if (!part) continue;
    CapturedGraph::Outcome next = part->run_in(unit, slots, state.call);
    if (next.declined) {
      unit.status.note_fallback({.reason = *next.declined});
      if (state.covers_arrays) unit.status.note_full_precision({.reason = *next.declined});
      continue;
    }
    if (next.exit->has_worked && part->is_fused()) state.call.flags |= Call::ran_graph;
    outcome = std::move(next);
  }
  return std::move(outcome.result);
}

}  // namespace jitscope::python
