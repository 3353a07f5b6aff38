#include "engine/python/dispatch/call_ending.h"

namespace jitscope::python {

void note_if_idle(Unit& unit, Entry& entry, const ExitPlan& first_exit, const CallState& state) {
  if (!state.call.has(Call::ran_graph)) {
    // The code that it was held up for may yet have work.
    if (state.was_held_up && unit.policy().measures()) return;
    if (first_exit.kind != ExitPlan::Kind::returns) unit.status.note_fallback(first_exit.side_exit.place);
  }
  if (!entry.idle.note(state.call, unit.policy())) return;
  LivePolicy::shared().apply(unit.id(), input::Idled{entry.id()});
  unit.status.update();
}

}  // namespace jitscope::python
