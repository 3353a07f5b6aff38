#include "engine/python/dispatch/live_policy.h"

#include <algorithm>

#include "engine/core/clock.h"
#include "engine/core/hardware.h"
#include "engine/core/memory_pool.h"
#include "engine/python/api/free_threading.h"
#include "engine/python/bytecode/interruptions.h"
#include "engine/python/dispatch/unit.h"

namespace jitscope::python {
namespace {

/// So that a lowered limit evicts even if no tuned function is called again.
void catch_up_on_the_main_thread() {
  const auto catch_up = [](void* /*unused*/) {
    const EngineLock lock;
    LivePolicy::shared().catch_up();
    return 0;
  };
  if (Py_IsInitialized() != 0) call_on_the_main_thread(catch_up);
}

}  // namespace

LivePolicy& LivePolicy::shared() {
  // Never destroyed, because a unit may end after the statics have.
  static LivePolicy& live = *new LivePolicy;
  return live;
}

LivePolicy::LivePolicy()
    : policy_([this](FunctionId function, const Decision& decision) {
        std::visit([&](const auto& event) { units_.at(function)->reporter.report(event); }, decision);
        with_news_.insert(function);
      }) {
  apply(0, input::Started{.has_spare_core = usable_cores() > 1});
  store_.on_change(catch_up_on_the_main_thread);
}

void LivePolicy::apply(FunctionId function, const Input& input, int64_t time_ns) {
  const Tick tick = policy_.apply(function, input, time_ns);
  if (const FunctionPolicy* own = profile_ ? policy_.function(function) : nullptr) {
    profile_use_.note_called(own->info());
    profile_use_.note_capture(own->info(), input);
  }
  if (recording_ != 0 && recording_ == log_.recording()) {
    log_.post(function, Journaled{tick, time_ns, function, input});
  }
}

void LivePolicy::apply(FunctionId function, const Input& input) { apply(function, input, now_ns()); }

void LivePolicy::tidy_up() {
  const std::vector<std::shared_ptr<void>> released = policy_.take_released();
  MemoryPool::shared().keep_at_most(
      std::clamp<int64_t>(policy_.spare_bytes().value_or(INT64_MAX), 0, MemoryPool::shared_bytes));
  for (const FunctionId function : std::exchange(with_news_, {})) {
    if (Unit* unit = find(function)) unit->status.update();
  }
}

Advice LivePolicy::advice_for(const FunctionInfo& function) const {
  return profile_ ? profile_->advice_for(function, describe_hardware()) : Advice{};
}

FunctionPolicy& LivePolicy::enrol(Unit& unit, input::Introduced introduced) {
  if (units_.empty()) stop_heap_churn();
  introduced.advice = advice_for(introduced.info);
  units_[unit.id()] = &unit;
  apply(unit.id(), introduced);
  return *policy_.function(unit.id());
}

Unit* LivePolicy::find(FunctionId id) const {
  const auto found = units_.find(id);
  return found == units_.end() ? nullptr : found->second;
}

void LivePolicy::retire(FunctionId function) {
  apply(function, input::Retired{});
  units_.erase(function);
  tidy_up();
}

void LivePolicy::begin_recording() {
  apply(0, input::Configured{policy_.changes()});
  for (const auto& [id, unit] : units_) apply(id, policy_.function(id)->introduction());
}

void LivePolicy::follow_changes() {
  if (const uint32_t recording = log_.recording(); recording != recording_) {
    // What was set before a recording began is no change within it.
    recording_ = 0;
    if (version_ != store_.version()) follow_settings();
    recording_ = recording;
    apply(0, input::Started{recording != 0, usable_cores() > 1});
    if (recording != 0) begin_recording();
  }
  if (version_ != store_.version()) follow_settings();
  tidy_up();
}

void LivePolicy::follow_settings() {
  version_ = store_.version();
  apply(0, input::Configured{store_.changes()});
  const std::shared_ptr<const Profile> before = std::exchange(profile_, store_.profile());
  for (const auto& [id, unit] : units_) {
    if (profile_ != before) apply(id, input::Advised{advice_for(policy_.function(id)->info())});
    with_news_.insert(id);
  }
  for (const EntryCommand& command : store_.take_commands()) {
    apply(0, input::Commanded{command});
    if (command.action == EntryCommand::Action::evict) MemoryPool::shared().trim();
  }
  if (settings_listener_ != nullptr) settings_listener_();
}

}  // namespace jitscope::python
