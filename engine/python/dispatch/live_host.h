#pragma once

#include <memory>

#include "engine/core/activity.h"
#include "engine/python/dispatch/call_clock.h"
#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/entries.h"

namespace jitscope::python {

/// The live engine's side of call_protocol.h, for one call. It holds on to the entry, which another thread
/// may evict whenever the call runs or compiles.
class LiveHost : public CompileHost {
 public:
  LiveHost(Unit& of, Slots& slots, CallState& state) : CompileHost{of}, slots_(slots), state_(state) {}

  /// Only if the call has one.
  [[nodiscard]] Entry& entry() const { return static_cast<Entry&>(*found_); }

  static bool can_look_up() { return true; }
  [[gnu::always_inline]] bool fits(const CacheEntry& held, EntryId id, bool is_likeliest) {
    found_ = matcher_of(held);
    const auto failure = found_->prefilter.find_failure(found_->guards->checks, slots_, is_likeliest);
    if (failure) [[unlikely]] {
      found_ = nullptr;
      if (id != 0 && unit.recording() != 0) unit.reporter.note_guard_failure(id, *failure);
    }
    return !failure;
  }
  void capture() {
    found_ = capture_entry(unit, slots_, state_.call);
    count_as_overhead();
  }

  /// Gives the call its size class and, while recording, its signature.
  [[gnu::always_inline]] bool read_signature() {
    if (unit.recording() != 0) return read_recorded_signature();
    if (!found_) return false;
    state_.call.size_class = found_->size_class;
    if (found_->varies_in_size) found_->signature.fill_in(slots_, state_.call, state_.values);
    return true;
  }

  [[nodiscard]] bool lacks_code() const { return entry().start.is_pending(); }
  void resume_compile() const { entry().start.resume_compile(); }
  bool still_fits() {
    count_as_overhead();
    return found_->fits(slots_);
  }
  void compile(bool waits);
  void apply(const Input& input) { LivePolicy::shared().apply(unit.id(), input, state_.call.start_ns); }
  bool is_compiler_busy() {
    state_.compiles = CompileActivity::now();
    return state_.compiles.is_any_running();
  }

 private:
  void count_as_overhead() { state_.call.overhead_ns = ns_since_start(state_.call); }
  bool read_recorded_signature();
  bool publish_schema();
  PatternPtr search_for_signature(Call& call) {
    const ActivityScope recording(Activity::recording);
    return unit.signatures.read(slots_, unit.codes, unit.policy(), call, state_.values);
  }

  Slots& slots_;
  CallState& state_;
  /// Null unless an entry or a refusal fits.
  std::shared_ptr<Matcher> found_;
};

}  // namespace jitscope::python
