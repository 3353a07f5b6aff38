#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/core/contention.h"
#include "engine/policy/budget.h"
#include "engine/records/ids.h"

namespace jitscope {

/// What all the functions of a process may risk on captures, compiles and trials.
///
/// A program may lose 100 ms and 3%. Starting, sampling and recording calls take about half of that. The rest
/// is a budget for anything that is warm, and an overdraft for what has run long without a graph.
class ProcessBudget {
 public:
  /// Below this much, only entries that have run for a while are compiled.
  static constexpr int64_t reserve_ns = 10'000'000;
  static constexpr int64_t a_while_ns = 5'000'000;
  /// What has run for this long may use the overdraft.
  static constexpr int64_t a_long_while_ns = 100'000'000;

  ProcessBudget() = default;
  ProcessBudget(bool has_cores, int64_t start_ns) : has_cores_(has_cores), start_ns_(start_ns) {}

  [[nodiscard]] int64_t left_ns(int64_t now_ns) const { return budget_.left_ns(now_ns - start_ns_); }
  /// Without what is being saved up for another function.
  [[nodiscard]] int64_t left_for_ns(FunctionId function, int64_t now_ns) const;
  /// The same, with the overdraft.
  [[nodiscard]] int64_t limit_for_ns(FunctionId function, int64_t now_ns) const;
  [[nodiscard]] bool has_cores() const { return has_cores_; }
  [[nodiscard]] bool has_spare_core(int64_t now_ns) const {
    return has_cores_ && (crowded_until_ns_ == 0 || now_ns > crowded_until_ns_);
  }
  /// With no spare core, a compile takes its time from the program, which must have that time beforehand.
  [[nodiscard]] bool affords_compile(FunctionId function, int64_t nodes, int64_t now_ns) const;
  [[nodiscard]] bool has_long_queue(int64_t now_ns) const;

  void note_gain(int64_t gain_ns) { budget_.note_gain(gain_ns); }
  /// On savings that are likely, but have not been made. False if no more can be had.
  bool advance(int64_t wanted_ns) {
    const int64_t given_ns = std::clamp<int64_t>(wanted_ns, 0, advances_left_ns_);
    advances_left_ns_ -= given_ns;
    budget_.spend(-given_ns);
    return advances_left_ns_ > 0;
  }
  void refill(int64_t now_ns) { budget_.refill(now_ns - start_ns_); }
  void note_order(int64_t nodes, bool waits, int64_t now_ns);
  void note_delivery(int64_t nodes, int64_t duration_ns);
  void note_contention(Contention contention, int64_t now_ns);
  /// For work of which a caller waited for `waited_ns`.
  void pay(int64_t duration_ns, int64_t waited_ns, Contention contention);

  /// The next compile of the function that has spent the most time without code is saved up for. Otherwise
  /// small ones would always come first.
  void claim(FunctionId function, int64_t waited_ns, int64_t nodes, int64_t start_ns, int64_t end_ns);
  void drop_claim(FunctionId function) {
    if (claim_.function == function) claim_ = {};
  }

 private:
  struct Claim {
    FunctionId function = 0;
    int64_t waited_ns = 0;
    int64_t cost_ns = 0;
    /// It lapses unless its function goes on running.
    int64_t until_ns = 0;
  };

  [[nodiscard]] int64_t queued_ns(int64_t now_ns) const {
    return std::max<int64_t>(0, compiler_free_at_ns_ - now_ns);
  }

  bool has_cores_ = true;
  int64_t start_ns_ = 0;
  Budget budget_{25'000'000, 0.01};
  /// It pays what compiles on a shared core cost beyond their charge to `budget_`.
  Budget overdraft_{25'000'000, 0.005};
  int64_t advances_left_ns_ = 80'000'000;
  Claim claim_;
  /// 0 unless the last compile that could tell had to share its core. If a later one must too, it stays
  /// crowded.
  int64_t crowded_until_ns_ = 0;
  /// When the compiles that were ordered should have ended.
  int64_t compiler_free_at_ns_ = 0;
};

}  // namespace jitscope
