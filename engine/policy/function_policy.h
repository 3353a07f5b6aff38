#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/policy/callee_watch.h"
#include "engine/policy/entry_cache.h"
#include "engine/policy/function_budget.h"
#include "engine/records/status.h"

namespace jitscope {

class DeviceTrial;

/// What the policies of a process's functions share.
struct ProcessState {
  input::Started started;
  Tick tick = 0;
  ProcessBudget budget;
  /// The time of the latest input.
  int64_t input_at_ns = 0;
  std::vector<SettingChange> changes;
  EntryCache::Shared caches;
  std::function<void(FunctionId, const Decision&)> listener;
};

/// Decides for one function what to capture, compile and run. Only Policy may give it its inputs.
class FunctionPolicy {
 public:
  enum class Compile : uint8_t { not_now, in_background, at_once };

  FunctionPolicy(FunctionId id, ProcessState& process, const input::Introduced& introduced);
  FunctionPolicy(const FunctionPolicy&) = delete;
  FunctionPolicy& operator=(const FunctionPolicy&) = delete;
  ~FunctionPolicy();

  [[nodiscard]] const FunctionInfo& info() const { return info_; }
  /// While several devices are sampled, the end of any call may change them.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Advice& advice() const { return advice_; }
  [[nodiscard]] const EntryCache& cache() const { return cache_; }

  [[nodiscard]] bool uses_graphs() const {
    return settings_.mode == Mode::graph ||
           (settings_.mode == Mode::automatic && info_.instructions >= settings_.min_instructions);
  }
  /// Whether timings and budgets have a say.
  [[nodiscard]] bool measures() const { return settings_.mode == Mode::automatic && !settings_.frozen; }
  [[nodiscard]] bool has_ever_stopped() const { return budget_.has_ever_stopped() && measures(); }
  /// Whether the next call tries guards. A short function that they never help skips most tries.
  [[nodiscard]] bool looks_up() const { return calls_to_skip_ == 0 && uses_graphs(); }
  /// Whether that is because its many guards only ever lead to the eager side.
  [[nodiscard]] bool spares_guards() const { return calls_to_skip_ > 0 && spares_guards_; }
  /// It has not yet taken enough time of its own for a graph to gain anything.
  [[nodiscard]] bool is_cold() const { return is_cold_ && has_budget() && advice_.verdicts.empty(); }
  /// A graph that it has used since then is being compiled, has yet to get its first verdict, or is being
  /// saved up for.
  [[nodiscard]] bool has_trial_under_way(Tick since) const;
  /// What its calls have taken, and what its graphs have saved of that, in `auto`.
  [[nodiscard]] int64_t running_ns() const { return budget_.running_ns(); }
  [[nodiscard]] int64_t gained_ns() const { return budget_.gained_ns(); }
  /// The longest time of a side that has won one of its trials.
  [[nodiscard]] std::optional<int64_t> longest_verdict_ns() const { return longest_verdict_ns_; }
  [[nodiscard]] bool may_capture(int64_t now_ns) const;
  /// The processor time after which a capture is abandoned, or INT64_MAX.
  [[nodiscard]] int64_t capture_allowance_ns(int64_t now_ns) const;
  [[nodiscard]] bool can_afford_compile(int64_t nodes, int64_t now_ns) const;
  [[nodiscard]] bool takes_as_input(const Symbol& symbol) const;
  /// For a call, yet to begin, of an entry with no code.
  [[nodiscard]] Compile when_to_compile(const Call& call) const;
  /// Whether a caller should wait for the code of what follows a callback.
  [[nodiscard]] bool waits_for(const Call& call, int64_t eager_guess_ns, int64_t nodes) const;
  /// The contest that a call which has begun is in, or null.
  [[nodiscard]] const Contest* contest_of(const Call& call) const;

  /// Sets Call::decisions, all but Call::sample. Returns whether it is on its way to a verdict or a device.
  bool begin(Call& call);
  /// Sets Call::sample.
  void finish(Call& call);

  /// Nothing while no entry or setting says how the function runs.
  [[nodiscard]] std::optional<FunctionStatus> status() const;
  /// Whether a call may have changed that since this was last asked.
  bool take_news() { return std::exchange(has_news_, false); }
  /// What a recording that starts now must know of it.
  [[nodiscard]] input::Introduced introduction() const;

 private:
  friend class Policy;

  /// True if they have changed.
  bool resolve_settings();
  [[nodiscard]] Settings resolved_on(std::optional<Device> device) const;
  [[nodiscard]] const Settings& settings_on(Device device) const;
  [[nodiscard]] const Settings& settings_for(const CacheEntry& entry) const {
    return entry.pattern->device == settings_.device ? settings_ : settings_on(entry.pattern->device);
  }
  [[nodiscard]] bool samples_devices() const;
  [[nodiscard]] bool has_budget() const { return measures() && !samples_devices(); }
  [[nodiscard]] bool is_owed_a_graph(Device device) const {
    return process_.started.is_recording && !has_run_.graph[device.code()];
  }
  /// Whether the program could afford to see the graph lose.
  [[nodiscard]] bool can_afford_trial(const CacheEntry& entry, const Contest* contest, int64_t now_ns) const;
  [[nodiscard]] bool is_long(const CacheEntry& entry, uint8_t size_class) const;
  void note_heat();
  bool route(Call& call);
  void advance_trial(const Call& call);
  void measure(Call& call);
  void take(const input::Advised& advised);
  void take(const input::Captured& captured);
  void take(const input::Abandoned& abandoned);
  void take(const input::Ordered& ordered);
  void take(const input::Compiled& compiled);
  void take(const input::Grew& grew);
  void take(const input::Idled& idled);
  void pay(int64_t duration_ns, int64_t waited_ns, Contention contention = Contention::unknown);
  void note_wait(const Call& call);
  void note_verdict(const Decided& verdict);
  [[nodiscard]] bool has_only_eager_verdicts() const;
  void note_lookup(const Call& call);
  [[nodiscard]] const KeptVerdict* kept_verdict(const CacheEntry& entry, uint8_t size_class) const;
  [[nodiscard]] std::optional<Side> side_foreseen(const CacheEntry& entry, uint8_t size_class) const;
  Contest& contest_for(CacheEntry& entry, uint8_t size_class);
  Contest& find_or_start_contest(CacheEntry& entry, uint8_t size_class);
  [[nodiscard]] FunctionStatus status_from_verdicts() const;
  [[nodiscard]] std::optional<FunctionStatus> status_on_its_device() const;

  FunctionId id_;
  ProcessState& process_;
  FunctionInfo info_;
  std::vector<Assignment> own_settings_;
  Advice advice_;
  Settings settings_;
  /// For each device that has been asked about.
  mutable std::map<Device, Settings> by_device_;
  /// Null unless the settings name several devices to sample.
  std::unique_ptr<DeviceTrial> trial_;
  Widening widening_;
  EntryCache cache_;
  FunctionBudget budget_;
  CalleeWatch callees_;
  std::optional<int64_t> longest_verdict_ns_;
  /// Its latest graph was dear to capture and to compile.
  bool is_large_ = false;
  bool is_cold_;
  /// At the end of the call before.
  bool was_cold_ = true;
  /// The latest call would have tried a graph, but for the budget.
  bool has_put_off_trial_ = false;
  int cold_calls_ = 0;
  bool has_news_ = false;
  /// By Device::code.
  BySide<std::bitset<1024>> has_run_;
  int fruitless_lookups_ = 0;
  int calls_to_skip_ = 0;
  bool spares_guards_ = false;
  int64_t skipped_ns_ = 0;
};

}  // namespace jitscope
