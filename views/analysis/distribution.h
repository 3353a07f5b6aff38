#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/records/tally.h"
#include "views/analysis/call_filter.h"

namespace jitscope::views {

/// Counts durations in bins of equal ratio.
class Distribution {
 public:
  static constexpr int bins_per_octave = 16;

  /// `edges_ns` has one more item than `counts`.
  struct Bars {
    std::vector<double> edges_ns;
    std::vector<double> counts;
  };

  void add(int64_t duration_ns);
  [[nodiscard]] int64_t calls() const { return calls_; }
  [[nodiscard]] std::optional<double> median_ns() const;
  /// Each bar is `merged` bins.
  [[nodiscard]] Bars bars(int merged) const;
  /// The durations that are counted in the bars which that stretch touches.
  static storage::Interval whole_bars(double from_ns, double to_ns, int merged);
  /// How many bins a bar needs for both to fit a plot.
  static int bins_to_merge(const Distribution& first, const Distribution& second);

 private:
  std::vector<int64_t> counts_;
  int64_t calls_ = 0;
  int lowest_ = INT32_MAX;
  RunningMedian median_;
};

/// Of all that callers waited, whichever side served.
Distribution distribution_of(const storage::History& history, const CallFilter& filter,
                             const std::stop_token& stop);

}  // namespace jitscope::views
