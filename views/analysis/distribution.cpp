#include "views/analysis/distribution.h"

#include <bit>
#include <cmath>

namespace jitscope::views {
namespace {

int bin_of(double duration_ns) {
  return static_cast<int>(Distribution::bins_per_octave * std::log2(std::max(1.0, duration_ns)));
}

double edge(int bin) { return std::exp2(static_cast<double>(bin) / Distribution::bins_per_octave); }

}  // namespace

void Distribution::add(int64_t duration_ns) {
  const int bin = bin_of(static_cast<double>(duration_ns));
  if (bin >= std::ssize(counts_)) counts_.resize(bin + 1);
  ++counts_[bin];
  ++calls_;
  lowest_ = std::min(lowest_, bin);
  median_.add(duration_ns);
}

std::optional<double> Distribution::median_ns() const {
  const std::optional<double> seconds = median_.seconds();
  return seconds ? std::optional(*seconds * 1e9) : std::nullopt;
}

Distribution::Bars Distribution::bars(int merged) const {
  Bars bars;
  if (calls_ == 0) return bars;
  const int first = lowest_ / merged * merged;
  bars.edges_ns.push_back(edge(first));
  for (int bin = first; bin < std::ssize(counts_); ++bin) {
    if (bin % merged == 0) {
      bars.edges_ns.push_back(edge(bin + merged));
      bars.counts.push_back(0);
    }
    bars.counts.back() += static_cast<double>(counts_[bin]);
  }
  return bars;
}

storage::Interval Distribution::whole_bars(double from_ns, double to_ns, int merged) {
  constexpr double longest_ns = 1e18;
  const auto bar_of = [&](double duration_ns) { return bin_of(std::min(duration_ns, longest_ns)) / merged; };
  const auto last_before = [&](int bar) {
    return bar == 0 ? -1 : std::llround(std::ceil(std::min(edge(bar * merged), longest_ns))) - 1;
  };
  return {last_before(bar_of(from_ns)), last_before(bar_of(to_ns) + 1)};
}

int Distribution::bins_to_merge(const Distribution& first, const Distribution& second) {
  constexpr int64_t most_bars = 70;
  const int64_t bins = std::max(std::ssize(first.counts_), std::ssize(second.counts_)) -
                       std::min(first.lowest_, second.lowest_);
  return static_cast<int>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(0, bins) / most_bars + 1)));
}

Distribution distribution_of(const storage::History& history, const CallFilter& filter,
                             const std::stop_token& stop) {
  Distribution distribution;
  for_each_call(history, filter, stop, [&](const Call& call, const int64_t* /*values*/, int64_t /*thread*/) {
    if (!call.has(Call::unawaited)) distribution.add(call.share_of_each(call.duration_ns));
  });
  return distribution;
}

}  // namespace jitscope::views
