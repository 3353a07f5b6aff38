#pragma once

#include <map>
#include <memory>
#include <set>

#include "engine/policy/policy.h"
#include "engine/policy/profile_use.h"
#include "engine/policy/settings_store.h"
#include "engine/records/event_log.h"

namespace jitscope::python {

class Unit;

/// The policy of this process. It passes on settings, commands and profiles, and records every input.
/// The interpreter lock protects it.
class LivePolicy {
 public:
  static LivePolicy& shared();

  /// Follows what has been set, and the start or end of a recording.
  void catch_up() {
    if (version_ != store_.version() || recording_ != log_.recording()) follow_changes();
  }
  /// The one that the policy has caught up with, or 0.
  [[nodiscard]] uint32_t recording() const { return recording_; }
  [[nodiscard]] Tick tick() const { return policy_.tick(); }

  ProfileUse& profile_use() { return profile_use_; }

  /// The result lives until `retire`.
  FunctionPolicy& enrol(Unit& unit, input::Introduced introduced);
  void retire(FunctionId function);
  [[nodiscard]] const std::map<FunctionId, Unit*>& units() const { return units_; }
  /// Null unless it is enrolled.
  [[nodiscard]] Unit* find(FunctionId id) const;

  void apply(FunctionId function, const Input& input, int64_t time_ns);
  void apply(FunctionId function, const Input& input);
  /// It is called once the policy has taken in a change.
  void on_new_settings(void (*listener)()) { settings_listener_ = listener; }
  /// Frees what has been evicted, which may run any code, and brings statuses up to date.
  void tidy_up();

 private:
  LivePolicy();
  void follow_changes();
  void follow_settings();
  void begin_recording();
  [[nodiscard]] Advice advice_for(const FunctionInfo& function) const;

  SettingsStore& store_ = SettingsStore::shared();
  EventLog& log_ = EventLog::shared();
  Policy policy_;
  std::map<FunctionId, Unit*> units_;
  std::set<FunctionId> with_news_;
  void (*settings_listener_)() = nullptr;
  uint64_t version_ = 0;
  uint32_t recording_ = 0;
  std::shared_ptr<const Profile> profile_;
  ProfileUse profile_use_;
};

}  // namespace jitscope::python
