#pragma once

#include <memory>

#include "engine/python/dispatch/call_clock.h"
#include "engine/python/dispatch/call_state.h"
#include "engine/python/dispatch/entries.h"

namespace jitscope::python {

/// The live engine's side of call_protocol.h, for one call. It holds on to the entry, which another thread
/// may evict whenever the call runs or compiles.
class LiveHost {
 public:
  LiveHost(Unit& unit, Slots& slots, CallState& state) : unit_(unit), slots_(slots), state_(state) {}

  /// Only if the call has one.
  [[nodiscard]] Entry& entry() const { return static_cast<Entry&>(*found_); }

  static bool can_look_up() { return true; }
  [[gnu::always_inline]] bool fits(const CacheEntry& held, EntryId id, bool is_likeliest) {
    found_ = matcher_of(held);
    const auto failure = found_->prefilter.find_failure(found_->guards->checks, slots_, is_likeliest);
    if (failure) [[unlikely]] {
      found_ = nullptr;
      if (id != 0 && unit_.recording() != 0) unit_.reporter.note_guard_failure(id, *failure);
    }
    return !failure;
  }
  void capture() {
    found_ = capture_entry(unit_, slots_, state_.call);
    count_as_overhead();
  }

  /// Gives the call its size class and, while recording, its signature.
  [[gnu::always_inline]] bool read_signature() {
    if (unit_.recording() != 0) return read_recorded_signature();
    if (!found_) return false;
    state_.call.size_class = found_->size_class;
    if (found_->varies_in_size) found_->signature.fill_in(slots_, state_.call, state_.values);
    return true;
  }

  [[nodiscard]] bool lacks_code() const { return entry().start.is_pending(); }
  bool still_fits() {
    count_as_overhead();
    return found_->fits(slots_);
  }
  void compile(bool waits);
  static bool is_compiled(const CacheEntry& held) { return entry_of(held)->start.is_job_done(); }
  void install(const CacheEntry& held) { install_entry(unit_, *entry_of(held)); }
  void apply(const Input& input) { LivePolicy::shared().apply(unit_.id(), input, state_.call.start_ns); }
  bool is_compiler_busy() {
    state_.compiles = CompileActivity::now();
    return state_.compiles.is_any_running();
  }

 private:
  void count_as_overhead() { state_.call.overhead_ns = ns_since_start(state_.call); }
  bool read_recorded_signature();
  bool publish_schema();
  PatternPtr search_for_signature(Call& call) {
    return unit_.signatures.read(slots_, unit_.codes, unit_.policy(), call, state_.values);
  }

  Unit& unit_;
  Slots& slots_;
  CallState& state_;
  /// Null unless an entry or a refusal fits.
  std::shared_ptr<Matcher> found_;
};

}  // namespace jitscope::python
