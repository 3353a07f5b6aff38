#pragma once

#include <map>
#include <utility>

#include "engine/python/guards/prefilter.h"
#include "engine/records/event_log.h"
#include "engine/records/tally.h"

namespace jitscope::python {

/// Sends a unit's events to its own tally and to the recording. What happens too often for an event each is
/// added up here, and sent every so often.
class Reporter {
 public:
  using SideExits = std::map<SideExit, SideExitTaken, BySideExitPlace>;

  Reporter(FunctionId id, const FunctionInfo& info) : id_(id) { tally_.add(info); }

  /// The one that the unit has been announced in, or 0.
  [[nodiscard]] uint32_t recording() const { return recording_; }
  /// What earlier calls cost is no part of a new recording.
  void switch_to(uint32_t recording);

  void report(const Event::What& event);
  /// To the recording alone.
  void post(Event::What event) const;
  void count(const Call& call) { tally_.add(call); }

  void note_guard_failure(EntryId entry, GuardPrefilter::Failure failure);
  void note_side_exit(const SideExit& exit, int64_t start_ns);
  void note_inlined_calls(int64_t count, int64_t time_ns);
  void note_device_work(Device device, Side side, const DeviceCounts& counts);

  [[nodiscard]] bool has_guard_failures() const { return !guard_failures_.counts.empty(); }
  [[nodiscard]] bool are_totals_due(int64_t now_ns) const {
    return now_ns > totals_reported_ns_ + ns_between_totals;
  }
  void report_totals();
  void report_guard_failures();
  void report_device_work();

  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] const SideExits& side_exits() const { return side_exits_; }

 private:
  static constexpr int64_t ns_between_totals = 100'000'000;

  FunctionId id_;
  uint32_t recording_ = 0;
  Tally tally_;
  SideExits side_exits_;
  GuardsFailed guard_failures_;
  std::map<std::pair<Device, Side>, DeviceWorked> device_work_;
  int64_t inlined_calls_ = 0;
  int64_t totals_reported_ns_ = 0;
};

/// Tells the user, once, of a Python or NumPy that is newer than jitscope, which would otherwise only seem
/// slow.
void say_if_release_is_unknown(const Reason& reason);

}  // namespace jitscope::python
