#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "engine/policy/function_policy.h"
#include "engine/records/event_log.h"
#include "engine/replay/recording.h"

namespace jitscope::replay {

/// Turns what a simulation does into the events and calls that a program would have logged.
class Witness {
 public:
  /// Gets a batch, with the id of its process, whenever one is full, and at `flush`.
  using Taker = std::function<void(EventBatch, int64_t process)>;

  Witness(const Recording& recording, Taker take);

  /// By its position in the recording.
  void begin_process(size_t process);
  /// After the policy has taken the input. `policy` is that of its function, if it has one.
  void saw(FunctionId function, const Input& input, const FunctionPolicy* policy, int64_t now_ns);
  void saw(FunctionId function, const Decision& decision, int64_t now_ns);
  /// `thread` is as in Recording::Step.
  void saw(const Call& call, uint16_t thread, FunctionPolicy& policy);
  void flush();

 private:
  void post(int64_t time_ns, FunctionId function, Event::What what);
  void add_entry(FunctionId function, const CacheEntry& entry, int64_t capture_ns, int64_t now_ns);
  void note_settings(const std::vector<SettingChange>& changes, int64_t now_ns);
  void note_status(FunctionId function, const FunctionPolicy& policy, int64_t now_ns);

  const Recording& recording_;
  Taker take_;
  size_t process_ = 0;
  EventBatch batch_;
  Tick journaled_ = 0;
  std::vector<SettingChange> changes_;
  std::map<FunctionId, FunctionStatus> statuses_;
  /// The entry that each function captured last.
  std::map<FunctionId, std::pair<EntryId, PatternPtr>> newest_;
};

}  // namespace jitscope::replay
