#pragma once

#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/entry.h"
#include "engine/python/dispatch/unit.h"
#include "engine/python/eager/op_ledger.h"

/// The last steps of a function's call, and of a loop's batch.
namespace jitscope::python {

/// After a run of an entry that has yet to do any work.
void note_if_idle(Unit& unit, Entry& entry, const ExitPlan& first_exit, const CallState& state);

/// Tells the policy, the tally and the recording.
[[gnu::always_inline]] inline void finish_call(Unit& unit, CallState& state, uint32_t recording_at_start) {
  Call& call = state.call;
  Reporter& reporter = unit.reporter;
  if (unit.recording() != EventLog::shared().recording()) {
    const py::error_scope keeps_the_exception;
    unit.refresh();
  }
  unit.policy().finish(call);
  reporter.count(call);
  if (unit.recording() != 0) {
    if (unit.recording() != recording_at_start) call.schema = 0;
    if (call.schema == 0) call.value_count = 0;
    EventLog::shared().push(call, state.values.data());
    OpLedger::shared().report_if_due(call.start_ns);
    if (reporter.has_guard_failures() && reporter.are_totals_due(call.start_ns)) reporter.report_totals();
  }
  if (unit.policy().take_news()) unit.status.update();
}

}  // namespace jitscope::python
