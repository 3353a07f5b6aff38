#include "engine/policy/function_budget.h"

namespace jitscope {
namespace {

constexpr int64_t reserve_ns = ProcessBudget::reserve_ns;
constexpr int64_t a_while_ns = ProcessBudget::a_while_ns;
constexpr int64_t a_long_while_ns = ProcessBudget::a_long_while_ns;
/// On the overdraft, a function's captures may take no more than this part of its own time.
constexpr int64_t running_time_per_capture_time = 50;
/// A graph would save over half of that time, and half of a saving may be spent.
constexpr int64_t waited_per_advance = 4;
constexpr int64_t between_captures_ns = 20'000'000;
/// Most captures take a tenth of this.
constexpr int64_t least_capture_allowance_ns = 15'000'000;
/// A loss so small needs no budget.
constexpr int64_t trifling_loss_ns = 1'000'000;
constexpr int64_t needed_to_resume_ns = 25'000'000;

}  // namespace

bool FunctionBudget::affords_capture(int64_t latest_nodes, bool lacks_code, bool is_loop,
                                     int64_t now_ns) const {
  // So all the tries that are abandoned cost less than the one that is not.
  if (abandoned_ns_ > 0 && capture_allowance_ns(is_loop, now_ns) / 2 < abandoned_ns_) return false;
  // On one core there is time for few compiles, which must be kept for the functions that take the time.
  if (!process_.has_cores() && !is_asked_for_ && !is_loop && own_ns_ < reserve_ns) return false;
  const bool is_first = own_at_last_capture_ns_ < 0;
  // Captures that cannot be compiled would use up the time that the compiles are waiting for.
  const bool can_compile = process_.affords_compile(id_, latest_nodes, now_ns);
  if (!can_compile && lacks_code) return false;
  if (process_.left_for_ns(id_, now_ns) > (is_first ? -reserve_ns : 0)) return true;
  if (!is_asked_for_ && process_.limit_for_ns(id_, now_ns) < reserve_ns) return false;
  const int64_t next_ns = std::max(a_long_while_ns / 2, own_at_last_capture_ns_ + between_captures_ns);
  return can_compile && own_ns_ > std::max(next_ns, captures_earned_at_ns_);
}

int64_t FunctionBudget::capture_allowance_ns(bool is_loop, int64_t now_ns) const {
  if (is_asked_for_) return INT64_MAX;
  // A loop is hot from its first batch. A function that mostly calls others has little to gain.
  const int64_t worth_ns = is_loop ? INT64_MAX : own_ns_;
  return std::max(least_capture_allowance_ns, std::min(worth_ns, process_.limit_for_ns(id_, now_ns)));
}

bool FunctionBudget::affords_order(int64_t uncompiled_ns, bool is_owed, int64_t now_ns) const {
  const int64_t left_ns = process_.left_for_ns(id_, now_ns);
  // On a spare core, it costs less than the capture that would be wasted without it.
  const int64_t most_ns = process_.has_spare_core(now_ns) ? process_.limit_for_ns(id_, now_ns) : left_ns;
  const bool is_affordable =
      left_ns > (is_owed ? -reserve_ns : reserve_ns) || (most_ns > 0 && uncompiled_ns > a_while_ns);
  return (is_affordable && !has_stopped_) || uncompiled_ns > a_long_while_ns;
}

bool FunctionBudget::affords_trial(int64_t risk_ns, int64_t lost_ns, bool has_code, int64_t now_ns) const {
  if (std::max(risk_ns, lost_ns) < trifling_loss_ns) return true;
  // Its own compile may have emptied the budget, and would be wasted without a trial.
  if (has_code && risk_ns + lost_ns < reserve_ns) return true;
  return process_.left_ns(now_ns) + (has_code ? reserve_ns : 0) > risk_ns;
}

void FunctionBudget::note_wait(const Call& call, int64_t nodes) {
  const int64_t own_ns = call.run_ns() - call.children_ns;
  waited_ns_ += own_ns;
  const bool could_have_a_graph = call.entry != 0 || call.has(Call::miss);
  if (is_promising_ && could_have_a_graph && process_.advance(own_ns / waited_per_advance)) {
    advanced_at_ = call.end_tick;
  }
  process_.claim(id_, waited_ns_, nodes, call.start_ns, call.end_ns());
}

void FunctionBudget::drop_claim() {
  waited_ns_ = 0;
  process_.drop_claim(id_);
}

void FunctionBudget::note_capture(int64_t duration_ns) {
  own_at_last_capture_ns_ = own_ns_;
  abandoned_ns_ = 0;
  note_capture_time(duration_ns);
}

void FunctionBudget::note_abandoned_capture(int64_t duration_ns) {
  abandoned_ns_ = duration_ns;
  note_capture_time(duration_ns);
}

void FunctionBudget::note_capture_time(int64_t duration_ns) {
  // A damaged journal may claim any time.
  constexpr int64_t longest_ns = 60'000'000'000;
  captures_earned_at_ns_ = std::max(captures_earned_at_ns_, own_ns_ - 2 * a_long_while_ns) +
                           running_time_per_capture_time * std::clamp<int64_t>(duration_ns, 0, longest_ns);
}

void FunctionBudget::pay(int64_t duration_ns, int64_t waited_ns, Contention contention) {
  process_.pay(duration_ns, waited_ns, contention);
  budget_.spend(duration_ns);
  check_payback();
}

void FunctionBudget::renew() {
  budget_.refill(running_ns_);
  has_stopped_ = has_ever_stopped_ = false;
}

void FunctionBudget::check_payback() {
  has_stopped_ = budget_.left_ns(running_ns_) < (has_stopped_ ? needed_to_resume_ns : 0);
  has_ever_stopped_ = has_ever_stopped_ || has_stopped_;
}

}  // namespace jitscope
