#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/policy/events.h"
#include "engine/policy/settings.h"
#include "engine/policy/widening.h"

namespace jitscope {

/// Decides for one function what to capture, compile, run and evict.
///
/// Facts and durations go in and decisions come out. It has no clock and knows neither Python nor a
/// device, so the same inputs in the same order always give the same decisions.
class FunctionPolicy {
 public:
  /// Hears of each Sampled, Decided and Evicted as it happens.
  using Listener = std::function<void(const Event::What&)>;

  enum class Compile : uint8_t { not_now, in_background, at_once };

  struct Route {
    Side side = Side::eager;
    bool is_sample = false;
    /// The entry is on its way to a verdict.
    bool is_learning = false;
  };

  /// In `auto`, what a function may spend on graphs beyond what they save and a share of its own time.
  static constexpr int64_t free_spending_ns = 500'000'000;
  static constexpr double spending_share = 0.03;
  /// Unlike a compile, a capture holds up its caller, so it is charged at least this.
  static constexpr int64_t least_capture_cost_ns = 10'000'000;
  static constexpr int64_t uses_per_halving = 128;

  FunctionPolicy(int64_t instructions, Listener listener)
      : instructions_(instructions), listener_(std::move(listener)) {}

  /// Lowered limits evict, and verdicts follow a new coefficient, at once.
  void configure(const Settings& settings);
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// Whether guards are tried at all.
  [[nodiscard]] bool uses_graphs() const;
  /// Whether a miss is captured.
  [[nodiscard]] bool may_capture() const;
  /// See Widening.
  bool takes_as_input(const std::string& subject, const std::string& value, bool is_argument) {
    return widening_.takes_as_input(subject, value, is_argument, settings_);
  }
  /// Any capture, successful or not.
  void on_captured(int64_t duration_ns);
  /// False if the entry alone exceeds a limit. `drives_children`: it inlines functions that are tuned too.
  bool admit(EntryId id, int64_t nodes, bool drives_children);
  /// The entry has gained a continuation, or its code. That may evict, the entry itself included.
  void on_grown(EntryId id, int64_t nodes, int64_t compile_ns);
  void on_hit(EntryId id);

  [[nodiscard]] Compile when_to_compile(EntryId id) const;
  void on_compiled(EntryId id, int64_t duration_ns, bool succeeded);

  [[nodiscard]] Route route(EntryId id) const;
  /// `children_learning`: a call inside this one was on its way to a verdict.
  void on_finished(const Call& call, bool children_learning);

  [[nodiscard]] std::optional<Decided> verdict(EntryId id) const;
  /// Nothing while no entry or setting says how the function runs.
  [[nodiscard]] std::optional<Standing> standing() const;

 private:
  enum class Code : uint8_t { absent, ready, failed };

  struct Entry {
    EntryId id = 0;
    int64_t nodes = 0;
    int64_t hits = 0;
    /// Hits, halved now and then so that an old favourite cannot stay for ever.
    int64_t uses = 0;
    int64_t last_used = 0;
    bool waits_for_children = false;
    bool waits_for_a_hit = false;
    Code code = Code::absent;
    /// The first graph call pays for cold caches and fresh pages, and is no sample.
    bool is_warm = false;
    std::array<std::vector<int64_t>, 2> samples;
    bool eager_contains_compiled = false;
    std::optional<Decided> verdict;
  };

  [[nodiscard]] const Entry* find(EntryId id) const;
  Entry* find(EntryId id);
  int64_t count_use();
  [[nodiscard]] bool needs_sample(const Entry& entry, Side side) const;
  void take_sample(Entry& entry, const Call& call);
  void decide(Entry& entry);
  [[nodiscard]] const char* exceeded_limit() const;
  void enforce_limits(EntryId spared);

  int64_t instructions_;
  Listener listener_;
  Settings settings_;
  Widening widening_;
  /// Oldest first.
  std::vector<Entry> entries_;
  int64_t uses_so_far_ = 0;
  int64_t spent_ns_ = 0;
  int64_t saved_ns_ = 0;
  int64_t running_ns_ = 0;
};

}  // namespace jitscope
