#include "engine/python/dispatch/reporter.h"

#include "engine/core/clock.h"
#include "engine/reasons/why.h"

namespace jitscope::python {

void say_if_release_is_unknown(const Reason& reason) {
  static bool has_said = false;
  const bool is_unknown = reason.code() == Why::unknown_python || reason.code() == Why::unknown_instruction ||
                          reason.code() == Why::unknown_numpy;
  if (is_unknown && !std::exchange(has_said, true)) {
    const std::string remedy =
        reason.code() == Why::unknown_numpy ? ". To compile, " + std::string(reason.remedy()) : "";
    PySys_FormatStderr("jitscope: %s; CPython runs such code%s\n", reason.text().c_str(), remedy.c_str());
  }
}

void Reporter::switch_to(uint32_t recording) {
  report_device_work();
  recording_ = recording;
  guard_failures_ = {};
  inlined_calls_ = 0;
  if (recording == 0) return;
  for (auto& [exit, taken] : side_exits_) taken.count = taken.total_ns = 0;
}

void Reporter::report(const Event::What& event) {
  tally_.add(event);
  if (recording_ != 0) post(event);
}

void Reporter::post(Event::What event) const {
  if (EventLog::shared().recording() == recording_) EventLog::shared().post(id_, std::move(event));
}

void Reporter::note_guard_failure(EntryId entry, GuardPrefilter::Failure failure) {
  GuardsFailed::Count& count = guard_failures_.counts[{entry, failure.position}];
  ++count.failures;
  count.in_turn += failure.is_in_turn ? 1 : 0;
}

void Reporter::note_side_exit(const SideExit& exit, int64_t start_ns) {
  const auto [known, is_new] = side_exits_.try_emplace(exit);
  SideExitTaken& taken = known->second;
  if (is_new) {
    taken.exit = exit;
    say_if_release_is_unknown(exit.place.reason);
  }
  const int64_t now = now_ns();
  taken.total_ns += now - start_ns;
  if (++taken.count == 1 || are_totals_due(now)) report_totals();
}

void Reporter::note_inlined_calls(int64_t count, int64_t time_ns) {
  inlined_calls_ += count;
  if (are_totals_due(time_ns)) report_totals();
}

void Reporter::note_device_work(Device device, Side side, const DeviceCounts& counts) {
  DeviceWorked& worked = device_work_.try_emplace({device, side}, DeviceWorked{device, side}).first->second;
  ++worked.calls;
  worked.counts += counts;
}

void Reporter::report_totals() {
  totals_reported_ns_ = now_ns();
  for (const auto& [exit, taken] : side_exits_) {
    if (taken.count > 0) report(taken);
  }
  if (inlined_calls_ > 0) report(CallsInlined{std::exchange(inlined_calls_, 0)});
  report_guard_failures();
  report_device_work();
}

void Reporter::report_guard_failures() {
  if (has_guard_failures()) report(std::exchange(guard_failures_, {}));
}

void Reporter::report_device_work() {
  for (const auto& [key, worked] : std::exchange(device_work_, {})) report(worked);
}

}  // namespace jitscope::python
