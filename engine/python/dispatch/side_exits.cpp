#include "engine/python/dispatch/side_exits.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/dispatch/tracing.h"

namespace jitscope::python {
namespace {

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

}  // namespace

py::object do_pythons_part(LiveFrames& frames, ExitPlan::Kind kind) {
  // A debugger would see the frame end, and another begin.
  const bool recovers =
      std::ranges::any_of(frames,
                          [](const LiveFrame& frame) { return !frame.code->bytecode.handled.empty(); }) &&
      !why_watched();
  if (kind == ExitPlan::Kind::finishes) return run_in_cpython(frames, Continuation::Kind::finish, recovers);
  py::object result;
  if (kind == ExitPlan::Kind::steps) {
    const Opcode opcode = (*frames.back().code)[frames.back().instruction].opcode;
    result = run_in_cpython(frames, Continuation::Kind::step, recovers);
    const bool has_loaded = !result && (opcode == Opcode::load_item || opcode == Opcode::load_attribute);
    if (has_loaded && do_other_threads_exist()) result = step_through_update(frames);
  }
  // A chain of graphs may never give CPython its own chance to look.
  if (result || !(is_interruption_pending() || is_lock_requested())) return result;
  return run_in_cpython(frames, Continuation::Kind::pause);
}

py::object take_side_exit(Unit& unit, const ExitPlan& exit, LiveFrames& frames) {
  if (exit.kind == ExitPlan::Kind::is_interrupted) return do_pythons_part(frames, exit.kind);
  const int64_t start_ns = now_ns();
  py::object result;
  try {
    result = do_pythons_part(frames, exit.kind);
  } catch (const py::error_already_set&) {
    unit.reporter.note_side_exit(exit.side_exit, start_ns);
    throw;
  }
  unit.reporter.note_side_exit(exit.side_exit, start_ns);
  return result;
}

}  // namespace jitscope::python
