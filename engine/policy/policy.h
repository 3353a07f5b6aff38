#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/policy/function_policy.h"

namespace jitscope {

/// Decides for a whole process what to capture, compile, run and evict.
///
/// Facts and durations go in and decisions come out. It has no clock and knows neither Python nor a device,
/// so the same inputs in the same order always give the same decisions, in a program and in its replay.
class Policy {
 public:
  /// Raised whenever the same inputs could lead to other decisions.
  static constexpr int64_t version = 6;

  /// The listener must not give it inputs.
  explicit Policy(std::function<void(FunctionId, const Decision&)> listener);
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;
  ~Policy() = default;

  /// `function` is 0 for what concerns them all. One that was never introduced is ignored.
  Tick apply(FunctionId function, const Input& input, int64_t now_ns);

  /// Null if it is unknown. It lives until the function is retired.
  [[nodiscard]] FunctionPolicy* function(FunctionId id) const;
  [[nodiscard]] Tick tick() const { return process_.tick; }
  [[nodiscard]] const std::vector<SettingChange>& changes() const { return process_.changes; }
  [[nodiscard]] int64_t held_bytes() const { return process_.caches.held_bytes; }
  /// What limit_bytes leaves, if there is a limit.
  [[nodiscard]] std::optional<int64_t> spare_bytes() const;
  /// The attachments of the entries that have gone.
  std::vector<std::shared_ptr<void>> take_released() { return std::exchange(process_.caches.released, {}); }

 private:
  void introduce(FunctionId id, const input::Introduced& introduced);
  void configure(const input::Configured& configured, int64_t now_ns);
  void enforce_limit_bytes(FunctionId function, EntryId spared);

  ProcessState process_;
  int64_t limit_bytes_ = Settings().limit_bytes;
  std::map<FunctionId, std::unique_ptr<FunctionPolicy>> functions_;
};

}  // namespace jitscope
