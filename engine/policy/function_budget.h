#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/policy/process_budget.h"
#include "engine/records/call.h"

namespace jitscope {

/// What one function can afford in `auto`, by its own budget and by its share of the process's.
class FunctionBudget {
 public:
  static constexpr Budget fresh{300'000'000, 0.03};
  /// Unlike a compile, a capture holds up its caller, so it is charged at least this.
  static constexpr int64_t least_capture_cost_ns = 5'000'000;

  /// What a decorator `is_asked_for` is not held to the process's overdraft.
  FunctionBudget(FunctionId id, ProcessBudget& process, bool is_asked_for)
      : id_(id), process_(process), is_asked_for_(is_asked_for) {}

  /// What its calls have taken, the same without the recorded calls inside them, and what graphs have saved.
  [[nodiscard]] int64_t running_ns() const { return running_ns_; }
  [[nodiscard]] int64_t own_ns() const { return own_ns_; }
  [[nodiscard]] int64_t gained_ns() const { return gained_ns_; }
  /// Compiling was not paying back. The first lifts again if the function runs for long enough.
  [[nodiscard]] bool has_stopped() const { return has_stopped_; }
  [[nodiscard]] bool has_ever_stopped() const { return has_ever_stopped_; }

  /// `latest_nodes` are those of its latest entry, which `lacks_code` if no compile was ordered for it.
  [[nodiscard]] bool affords_capture(int64_t latest_nodes, bool lacks_code, bool is_loop,
                                     int64_t now_ns) const;
  [[nodiscard]] int64_t capture_allowance_ns(bool is_loop, int64_t now_ns) const;
  /// A background compile of an entry that has run for so long without code. One that `is_owed` may overdraw.
  [[nodiscard]] bool affords_order(int64_t uncompiled_ns, bool is_owed, int64_t now_ns) const;
  /// A trial that may lose `risk_ns`, after others that lost `lost_ns`.
  [[nodiscard]] bool affords_trial(int64_t risk_ns, int64_t lost_ns, bool has_code, int64_t now_ns) const;

  void note_call(const Call& call) {
    running_ns_ += call.run_ns();
    own_ns_ += call.run_ns() - call.children_ns;
    if (has_stopped_) check_payback();
  }
  void note_gain(int64_t gain_ns) {
    gained_ns_ += gain_ns;
    budget_.note_gain(gain_ns);
    process_.note_gain(gain_ns);
  }
  /// The call had no code, so the process saves up for a compile of that many nodes.
  void note_wait(const Call& call, int64_t nodes);
  void drop_claim();
  /// Once a graph has won by far, its calls that lack one earn an advance.
  void note_verdict(bool has_won_by_far) { is_promising_ = is_promising_ || has_won_by_far; }
  [[nodiscard]] bool has_had_advance(Tick since) const { return advanced_at_ > since; }
  void note_capture(int64_t duration_ns);
  void note_abandoned_capture(int64_t duration_ns);
  /// For a capture of the code after a callback.
  void note_capture_time(int64_t duration_ns);
  void pay(int64_t duration_ns, int64_t waited_ns, Contention contention);
  /// These touch its own budget only.
  void charge(int64_t cost_ns) { budget_.spend(cost_ns); }
  void grant(int64_t allowance_ns) { budget_.spend(-allowance_ns); }
  void renew();

 private:
  void check_payback();

  FunctionId id_;
  ProcessBudget& process_;
  Budget budget_ = fresh;
  int64_t running_ns_ = 0;
  int64_t own_ns_ = 0;
  int64_t gained_ns_ = 0;
  /// Its own time in calls that had no code, since it last ordered some.
  int64_t waited_ns_ = 0;
  int64_t own_at_last_capture_ns_ = -1;
  /// The own time by which it will have earned its captures so far.
  int64_t captures_earned_at_ns_ = 0;
  /// What the last capture took, if it was abandoned.
  int64_t abandoned_ns_ = 0;
  Tick advanced_at_ = 0;
  bool is_promising_ = false;
  bool is_asked_for_;
  bool has_stopped_ = false;
  bool has_ever_stopped_ = false;
};

}  // namespace jitscope
