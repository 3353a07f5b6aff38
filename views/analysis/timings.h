#pragma once

#include <optional>
#include <string>
#include <vector>

#include "views/analysis/distribution.h"

namespace jitscope::views {

struct Point {
  double x = 0;
  double y = 0;
};

using Curve = std::vector<Point>;

struct ListedCall {
  Call call;
  int64_t thread = 0;
  /// As work_of; 0 if unknown.
  double work = 0;
  /// The sizes and numbers that its entry takes as inputs.
  std::string inputs;
};

/// How one function's calls went, side against side.
struct Timings {
  struct BreakEven {
    /// Counting from 1.
    int64_t call = 0;
    int64_t time_ns = 0;
  };

  /// Without capturing and compiling, and without calls that raised.
  BySide<Distribution> runs;
  /// Median nanoseconds against work.
  BySide<Curve> by_size;
  /// The amounts of work at which the faster side changes, interpolated.
  std::vector<double> crossings;
  /// Nanoseconds saved so far, as in Figures, against time.
  Curve gain;
  /// The call from which the gain, having been below 0, stayed above.
  std::optional<BreakEven> break_even;
  int64_t unknown_calls = 0;
  /// The slowest of the calls whose duration is within the bounds, and how many there are in all.
  std::vector<ListedCall> listed;
  int64_t listable = 0;
};

/// `listed_ns` bounds the durations of the calls to list.
Timings analyse_timings(const storage::History& history, const CallFilter& filter,
                        storage::Interval listed_ns, const std::stop_token& stop);

struct DeviceTimings {
  Device device;
  Timings timings;
};

/// For the calls of the same function and signature on each device but the filter's. None is listed.
std::vector<DeviceTimings> timings_on_other_devices(const storage::History& history, const CallFilter& filter,
                                                    const std::stop_token& stop);

/// The mean of what callers waited, against time.
Curve course_of(const storage::History& history, const CallFilter& filter, const std::stop_token& stop);

}  // namespace jitscope::views
