#include "engine/policy/contest.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/records/tally.h"

namespace jitscope {
namespace {

/// Longer calls take turns. Shorter ones are timed in two runs, because a turn leaves their caches cold.
constexpr int64_t long_call_ns = 1'000'000;
/// Sampling stops for a side that is this many times slower, and by this much...
constexpr double far_ratio = 3;
constexpr int64_t far_gap_ns = 100'000;
/// ...or clearly slower, once its calls have lost this much.
constexpr double clear_ratio = 1.25;
constexpr int64_t dear_loss_ns = 6'000'000;
/// A graph that has run this many times as long as eager does is left.
constexpr double overdue_ratio = 1.5;
constexpr int64_t longest_wait_for_recheck_ns = 16'000'000'000;
/// The first of them only warms the loser up.
constexpr int calls_in_a_recheck = 2;

double weight_of(Side side, const Settings& settings) {
  return side == Side::graph ? 1 + settings.adj_coef : 1;
}

}  // namespace

Contest::Contest(EntryId entry, Device device, uint8_t size_class, int64_t eager_guess_ns)
    : entry_(entry), device_(device), size_class_(size_class), eager_guess_ns_(eager_guess_ns) {}

void Contest::adopt(Decided verdict) {
  verdict_ = std::move(verdict);
  phase_ = Phase::settled;
}

bool Contest::reconsider(const Settings& settings) {
  if (settings.frozen && verdict_) phase_ = Phase::settled;
  if (settings.frozen) return false;
  const std::optional<Side> before = verdict_ ? std::optional(verdict_->side) : std::nullopt;
  if (!timings_.graph.samples.empty() && !timings_.eager.samples.empty()) {
    phase_ = Phase::sampling;
    if (has_enough(settings)) decide(settings);
  }
  if (!verdict_) return false;
  if (verdict_->adj_coef != settings.adj_coef && verdict_->graph_ns > 0 && verdict_->eager_ns > 0) {
    verdict_->adj_coef = settings.adj_coef;
    verdict_->side = faster_side(verdict_->graph_ns, verdict_->eager_ns, settings.adj_coef);
  }
  return verdict_->side != before;
}

int64_t Contest::best_known_ns(Side side) const {
  const Timings& own = timings_[side];
  if (!own.samples.empty()) return own.samples.back();
  if (verdict_) return verdict_->median_ns(side);
  return own.glimpse_ns == 0 && side == Side::eager ? eager_guess_ns_ : own.glimpse_ns;
}

int64_t Contest::limit_ns(Side side) const {
  const int64_t rival_ns = best_known_ns(opposite_of(side));
  const bool has_won = phase_ == Phase::settled && verdict_->side == side;
  return has_won || rival_ns <= 0 ? INT64_MAX
                                  : static_cast<int64_t>((side == Side::graph ? overdue_ratio : far_ratio) *
                                                         static_cast<double>(rival_ns));
}

bool Contest::rests_on_the_guess(const Settings& settings) const {
  const int64_t graph_ns = best_known_ns(Side::graph);
  return !verdict_ && timings_.eager.samples.empty() && graph_ns > 0 &&
         served_ns_ / winner_share < eager_guess_ns_ &&
         static_cast<double>(graph_ns) * weight_of(Side::graph, settings) * clear_ratio <
             static_cast<double>(eager_guess_ns_);
}

Contest::Plan Contest::plan_trial(const Settings& settings, bool is_compiling, bool needs_eager) const {
  if (phase_ == Phase::rechecking) {
    return is_compiling ? Plan{verdict_->side} : Plan{opposite_of(verdict_->side), true};
  }
  if (!is_warm_) return {Side::graph};
  if (needs_eager) return {Side::eager, !is_compiling};
  const auto graph_samples = std::ssize(timings_.graph.samples);
  const auto eager_samples = std::ssize(timings_.eager.samples);
  if (rests_on_the_guess(settings)) return {Side::graph, graph_samples < settings.sample_count};
  const int64_t graph_ns = best_known_ns(Side::graph);
  const int64_t eager_ns = best_known_ns(Side::eager);
  if (is_compiling) return {faster_side(graph_ns, eager_ns, settings.adj_coef)};
  const bool takes_turns = graph_ns > long_call_ns && graph_samples > eager_samples;
  return {graph_samples >= settings.sample_count || takes_turns ? Side::eager : Side::graph, true};
}

bool Contest::is_hopeless(Side side, const Settings& settings) const {
  const Timings& own = timings_[side];
  // One slow call may be the machine's fault.
  const int64_t witness_ns = own.glimpse_ns == 0 && side == Side::eager ? eager_guess_ns_ : own.glimpse_ns;
  if (own.samples.size() == 1 && witness_ns == 0) return false;
  int64_t fastest_ns = std::ranges::min(own.samples);
  if (own.samples.size() == 1) fastest_ns = std::min(fastest_ns, witness_ns);
  const int64_t rival_ns = median(timings_[opposite_of(side)].samples);
  const double ratio = static_cast<double>(fastest_ns) * weight_of(side, settings) /
                       (static_cast<double>(rival_ns) * weight_of(opposite_of(side), settings));
  const int64_t gap_ns = fastest_ns - rival_ns;
  return (ratio > far_ratio && gap_ns > far_gap_ns) ||
         (ratio > clear_ratio && gap_ns > dear_loss_ns / (std::ssize(own.samples) + 1));
}

bool Contest::has_enough(const Settings& settings) const {
  const auto fewest = std::min(std::ssize(timings_.graph.samples), std::ssize(timings_.eager.samples));
  // Past a few samples, medians are too dear to take after each one.
  constexpr int64_t most_before_stopping = 16;
  return fewest >= settings.sample_count ||
         (fewest > 0 && fewest <= most_before_stopping &&
          (is_hopeless(Side::graph, settings) || is_hopeless(Side::eager, settings)));
}

void Contest::decide(const Settings& settings) {
  const int64_t graph_ns = median(timings_.graph.samples);
  const int64_t eager_ns = median(timings_.eager.samples);
  verdict_ = {.entry = entry_,
              .side = faster_side(graph_ns, eager_ns, settings.adj_coef),
              .graph_ns = graph_ns,
              .eager_ns = eager_ns,
              .adj_coef = settings.adj_coef,
              .eager_contains_compiled = eager_contains_compiled_,
              .device = device_.name(),
              .size_class = size_class_};
  phase_ = Phase::settled;
  served_ns_ = 0;
  strikes_ = 0;
}

void Contest::start_again() {
  phase_ = Phase::sampling;
  timings_ = {};
  lost_ns_ = 0;
  eager_contains_compiled_ = false;
}

void Contest::watch_winner(const Call& call, const Settings& settings) {
  const int64_t run_ns = call.each_ns();
  const Side winner = verdict_->side;
  const int64_t usual_ns = verdict_->median_ns(winner);
  const int64_t loser_ns = verdict_->median_ns(opposite_of(winner));
  if (usual_ns <= 0 || loser_ns <= 0) return;
  // A size class spans a factor of two, and samples are colder than steady calls.
  const bool is_slower = run_ns / 2 > usual_ns;
  const bool is_beaten =
      is_slower && static_cast<double>(run_ns) * weight_of(winner, settings) >
                       static_cast<double>(loser_ns) * weight_of(opposite_of(winner), settings);
  const bool is_own = verdict_->basis == Decided::Basis::samples;
  const bool is_off = is_beaten || (is_own && (is_slower || run_ns < usual_ns / 4));
  strikes_ = std::clamp(strikes_ + (is_off ? 1 : -1), 0, strikes_for_drift);
  const int64_t affordable_ns = served_ns_ / winner_share;
  // Trying the loser costs only what it loses, so a close verdict is soon looked at again. A faster
  // side that the coefficient rules out is tried as seldom as one that is slower by as much.
  const int64_t trial_ns = call.has(Call::batch) ? std::max(loser_ns, timed_batch_ns) : loser_ns;
  const int64_t loss_ns = trial_ns / loser_ns * std::abs(loser_ns - usual_ns);
  if (strikes_ == strikes_for_drift && (is_beaten || affordable_ns / settings.sample_count >= trial_ns)) {
    start_again();
  } else if (is_own && served_ns_ >= next_recheck_ns_ && affordable_ns / calls_in_a_recheck >= loss_ns) {
    // The loser may have drifted too, unseen.
    phase_ = Phase::rechecking;
    rechecks_left_ = calls_in_a_recheck;
    next_recheck_ns_ = std::min(2 * next_recheck_ns_, longest_wait_for_recheck_ns);
  }
}

void Contest::recheck(int64_t loser_ns, const Settings& settings) {
  const Side winner = verdict_->side;
  served_ns_ = 0;
  if (static_cast<double>(loser_ns) * weight_of(opposite_of(winner), settings) * clear_ratio <
      static_cast<double>(verdict_->median_ns(winner)) * weight_of(winner, settings)) {
    start_again();
  } else if (--rechecks_left_ <= 0) {
    phase_ = Phase::settled;
  }
}

Contest::Outcome Contest::note(const Call& call, const Settings& settings) {
  const Side side = call.side();
  const int64_t run_ns = call.each_ns();
  const bool is_whole = !call.has(Call::unawaited);
  const bool is_telling = is_whole && !call.has(Call::disturbed);
  Outcome outcome;
  if (side == Side::graph) {
    const int64_t eager_ns = phase_ == Phase::settled ? verdict_->eager_ns : best_known_ns(Side::eager);
    if (eager_ns > 0 && is_whole) outcome.gain_ns = eager_ns * call.iterations - call.run_ns();
    outcome.is_news = !std::exchange(is_warm_, true);
  }
  served_ns_ += call.run_ns();
  if (phase_ == Phase::settled) {
    if (side == verdict_->side && is_telling && !settings.frozen) watch_winner(call, settings);
    return outcome;
  }

  // The first graph call, which is news, says little of what the next will lose.
  if (!outcome.is_news) lost_ns_ -= outcome.gain_ns;
  const bool went_as_planned = call.has(Call::sent_to_graph) == (side == Side::graph);
  outcome.is_sample = call.has(Call::to_be_timed) && went_as_planned && is_telling;
  Timings& own = timings_[side];
  if (phase_ == Phase::rechecking) {
    outcome.is_sample = outcome.is_sample && side != verdict_->side;
    if (outcome.is_sample) {
      recheck(run_ns, settings);
    } else if (call.has(Call::to_be_timed)) {
      phase_ = Phase::settled;
      served_ns_ = 0;
    }
  } else if (outcome.is_sample && std::ssize(own.samples) < settings.sample_count) {
    own.samples.push_back(run_ns);
    outcome.is_news = true;
    eager_contains_compiled_ = eager_contains_compiled_ || call.has(Call::contains_compiled);
    outcome.is_new_verdict = has_enough(settings);
    if (outcome.is_new_verdict) decide(settings);
  } else {
    outcome.is_sample = false;
    if (is_whole) own.glimpse_ns = own.glimpse_ns == 0 ? run_ns : std::min(own.glimpse_ns, run_ns);
  }
  return outcome;
}

}  // namespace jitscope
