#include "engine/python/capture/flow/capture.h"

#include "engine/python/capture/flow/blame.h"
#include "engine/python/capture/flow/closing.h"
#include "engine/python/capture/flow/explorer.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/inlining.h"
#include "engine/python/execution/float_errors.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

constexpr int most_tries = 200;

void enter_call(Tracer& tracer) {
  const auto* entering = tracer.as<var::Entering>(call(tracer, tracer.passed(0), arguments_of_call(tracer)));
  if (entering == nullptr) throw Unsupported(Why::not_python);
  push_frame(tracer, *entering);
}

std::variant<CapturedGraph, Fallback> trace(Tracer& tracer) {
  const LiveFrames* frames = tracer.slots().call().frames;
  try {
    require_support();
    const QuietErrorState quiet("raise");
    if (frames == nullptr) {
      enter_call(tracer);
    } else {
      restore_frames(tracer, *frames);
    }
    ThreadSafety::Needs needs = explore(tracer);
    tracer.path.frames.clear();
    CapturedGraph captured = close_graph(tracer);
    captured.lock_need = needs.lock;
    captured.work_taken_for_short = std::move(needs.work_taken_for_short);
    const ExitPlan& only = captured.exits.back();
    const bool ends_at_once = only.kind == ExitPlan::Kind::returns || only.kind == ExitPlan::Kind::finishes;
    if (frames != nullptr || captured.exits.size() > 1 || !ends_at_once || only.has_worked) return captured;
    if (only.kind == ExitPlan::Kind::returns) throw Unsupported(Why::no_array_work);
    return only.side_exit.place;
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return locate(tracer,
                  Reason(Why::op_raises, reinterpret_cast<PyTypeObject*>(error.type().ptr())->tp_name));
  } catch (const std::exception& error) {
    return locate(tracer, reason_of(error));
  }
}

Capture trace_until_settled(RetraceHints hints, Slots& slots, const Widener& widens, CodeCache& codes,
                            bool ignores_modes) {
  for (int tries = 1;; ++tries) {
    Tracer tracer(slots, widens, codes, hints, {.ignores_modes = ignores_modes});
    Capture result;
    try {
      result.outcome = trace(tracer);
    } catch (const Retrace&) {
      if (tries < most_tries) continue;
      result.outcome = locate(tracer, Why::loops_too_intricate);
    }
    result.guards = tracer.take_guards();
    result.inlined = tracer.inlined();
    // The counters of a loop that is taken over say nothing of what an iteration costs.
    result.has_loop = !tracer.trips.loops.empty() && tracer.taken_loop() == nullptr;
    result.has_fixed_sizes = hints.fixes_sizes;
    return result;
  }
}

}  // namespace

Capture capture(Slots& slots, const Widener& widens, CodeCache& codes, bool ignores_modes) {
  return trace_until_settled({}, slots, widens, codes, ignores_modes);
}

std::optional<Capture> capture_by(int64_t deadline_ns, Slots& slots, const Widener& widens, CodeCache& codes,
                                  bool ignores_modes) {
  try {
    return trace_until_settled({.deadline_ns = deadline_ns}, slots, widens, codes, ignores_modes);
  } catch (const TracedTooMuch&) {
    return std::nullopt;
  }
}

}  // namespace jitscope::python
