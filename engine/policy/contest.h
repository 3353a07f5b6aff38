#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/records/call.h"
#include "engine/records/decisions.h"
#include "engine/settings/settings.h"

namespace jitscope {

/// Graph against eager, for the calls of one entry on one device in one size class.
class Contest {
 public:
  /// After a verdict, the winner must run this many times as long as the loser is about to.
  static constexpr int64_t winner_share = 100;
  static constexpr int64_t first_recheck_ns = 16'000'000;
  /// How many more calls must be off their median than on it.
  static constexpr int strikes_for_drift = 8;

  /// How long a loop's batch is made to last while it is timed.
  static constexpr int64_t timed_batch_ns = 500'000;

  struct Plan {
    Side side = Side::eager;
    bool is_timed = false;
  };

  struct Outcome {
    bool is_sample = false;
    bool is_new_verdict = false;
    /// It may now say something else of who serves.
    bool is_news = false;
    /// What this call gained against eager, or lost, as far as is known.
    int64_t gain_ns = 0;
  };

  /// `eager_guess_ns`, if not 0, stands in for eager calls that are too dear to try, and that nothing could
  /// cut short.
  Contest(EntryId entry, Device device, uint8_t size_class, int64_t eager_guess_ns);

  [[nodiscard]] bool is_for(uint8_t size_class) const { return size_class_ == size_class; }
  /// Starts from a verdict that was reached elsewhere.
  void adopt(Decided verdict);
  /// Follows a new coefficient or sample count. True if the verdict has changed sides.
  bool reconsider(const Settings& settings);

  /// For a call whose graph is ready. `needs_eager`: eager must be tried whatever the guess says.
  [[nodiscard]] Plan plan(const Settings& settings, bool is_compiling, bool needs_eager) const {
    return phase_ == Phase::settled ? Plan{verdict_->side} : plan_trial(settings, is_compiling, needs_eager);
  }
  /// How long one call on a side may take before that side has lost by far, or INT64_MAX.
  [[nodiscard]] int64_t limit_ns(Side side) const;
  /// Of one call, or 0.
  [[nodiscard]] int64_t best_known_ns(Side side) const;
  /// For calls that it did not see, and that the winner ran.
  void note_served(int64_t run_ns) { served_ns_ += run_ns; }
  Outcome note(const Call& call, const Settings& settings);

  [[nodiscard]] const std::optional<Decided>& verdict() const { return verdict_; }
  /// Whether the graph serves, untimed, because eager is guessed to be far slower.
  [[nodiscard]] bool rests_on_the_guess(const Settings& settings) const;
  [[nodiscard]] bool is_sampling() const { return phase_ == Phase::sampling; }
  [[nodiscard]] bool lacks_eager_samples() const {
    return timings_.eager.samples.size() < timings_.graph.samples.size();
  }
  /// What the graph has lost against eager since sampling began.
  [[nodiscard]] int64_t lost_ns() const { return lost_ns_; }
  [[nodiscard]] bool needs_the_graph() const {
    return phase_ != Phase::settled || verdict_->side == Side::graph;
  }

 private:
  enum class Phase : uint8_t { sampling, settled, rechecking };

  struct Timings {
    std::vector<int64_t> samples;
    /// The fastest call that was no sample, or 0. It only backs up a sample that is very slow.
    int64_t glimpse_ns = 0;
  };

  [[nodiscard]] Plan plan_trial(const Settings& settings, bool is_compiling, bool needs_eager) const;
  [[nodiscard]] bool is_hopeless(Side side, const Settings& settings) const;
  [[nodiscard]] bool has_enough(const Settings& settings) const;
  void decide(const Settings& settings);
  void watch_winner(const Call& call, const Settings& settings);
  void recheck(int64_t loser_ns, const Settings& settings);
  void start_again();

  EntryId entry_;
  Device device_;
  uint8_t size_class_;
  int64_t eager_guess_ns_;
  Phase phase_ = Phase::sampling;
  std::optional<Decided> verdict_;
  BySide<Timings> timings_;
  /// The first graph call pays for cold caches and fresh pages, and is no sample.
  bool is_warm_ = false;
  bool eager_contains_compiled_ = false;
  /// What the serving side has run since the other last did.
  int64_t served_ns_ = 0;
  int64_t lost_ns_ = 0;
  int64_t next_recheck_ns_ = first_recheck_ns;
  int rechecks_left_ = 0;
  int strikes_ = 0;
};

}  // namespace jitscope
