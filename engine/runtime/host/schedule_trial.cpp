#include "engine/runtime/host/schedule_trial.h"

#include <algorithm>
#include <utility>

namespace jitscope {
namespace {

constexpr size_t least_pairs = 7;
constexpr size_t most_pairs = 101;
constexpr double enough_ns = 20e6;
/// Of the median pair. Three pairs tell a challenger that is far behind.
constexpr double winning_ratio = 0.95;
constexpr double hopeless_ratio = 1.3;
constexpr size_t pairs_to_give_up = 3;

/// Best, challenger, challenger, best: so neither always follows the other.
bool is_challengers_turn(size_t launch) { return (launch + 1) / 2 % 2 == 1; }

}  // namespace

ScheduleTrial::ScheduleTrial(int other_vector_bits, double compile_ns,
                             std::function<bool(const KernelSchedule&)> is_allowed)
    : is_allowed_(std::move(is_allowed)), compile_ns_(compile_ns) {
  changes_ = {
      [](KernelSchedule& each) { each.chunk = KernelSchedule::Chunk::smaller; },
      [](KernelSchedule& each) { each.chunk = KernelSchedule::Chunk::larger; },
      [=](KernelSchedule& each) { each.vector_bits = other_vector_bits; },
      [](KernelSchedule& each) { each.unrolling = 2; },
      [](KernelSchedule& each) { each.unrolling = KernelSchedule::most_unrolling; },
  };
}

size_t ScheduleTrial::turn() const {
  return has_challenger_ && is_challengers_turn(rates_.size()) ? tried_.size() - 1 : best_;
}

void ScheduleTrial::note_launch(double work, double measured_ns) {
  spendable_ns_ += budget * measured_ns;
  if (!has_challenger_) return;
  rates_.push_back(std::max(measured_ns, 1.0) / work);
  trial_ns_ += measured_ns;
  if (rates_.size() % 2 == 0) judge();
}

void ScheduleTrial::judge() {
  std::vector<double> ratios;
  for (size_t first = 0; first < rates_.size(); first += 2) {
    const double second_over_first = rates_[first + 1] / rates_[first];
    ratios.push_back(is_challengers_turn(first) ? 1 / second_over_first : second_over_first);
  }
  std::ranges::sort(ratios);
  const double median = ratios[ratios.size() / 2];
  const bool is_hopeless = ratios.size() >= pairs_to_give_up && median > hopeless_ratio;
  const bool has_enough = ratios.size() >= (trial_ns_ >= enough_ns ? least_pairs : most_pairs);
  if (!is_hopeless && !has_enough) return;
  tried_.back().ratio = median * *tried_[best_].ratio;
  // On a noisy machine, the median alone would often crown an equal.
  if (median < winning_ratio && ratios[ratios.size() * 3 / 4] < 1) best_ = tried_.size() - 1;
  spendable_ns_ -= std::max(0.0, trial_ns_ * (median - 1) / (median + 1));
  has_challenger_ = false;
}

std::optional<KernelSchedule> ScheduleTrial::next() {
  while (!has_challenger_ && !changes_.empty()) {
    KernelSchedule changed = tried_[best_].schedule;
    changes_.back()(changed);
    if (changed != tried_[best_].schedule && is_allowed_(changed)) {
      return spendable_ns_ >= compile_ns_ ? std::optional(changed) : std::nullopt;
    }
    changes_.pop_back();
  }
  if (!has_challenger_) is_over_ = tried_[best_].is_kept = true;
  return std::nullopt;
}

void ScheduleTrial::skip(double compile_ns) {
  changes_.pop_back();
  spendable_ns_ -= compile_ns;
  compile_ns_ = compile_ns;
}

void ScheduleTrial::begin(const KernelSchedule& challenger, double compile_ns) {
  skip(compile_ns);
  tried_.push_back({challenger});
  has_challenger_ = true;
  rates_.clear();
  trial_ns_ = 0;
}

}  // namespace jitscope
