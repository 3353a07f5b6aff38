#pragma once

#include <map>
#include <optional>
#include <vector>

#include "storage/read/history.h"

namespace jitscope::views {

/// A function's stats over some interval, or their sum.
struct Figures {
  struct OnDevice {
    int64_t calls = 0;
    BySide<std::optional<double>> median_ns;
  };

  FunctionId id = 0;
  FunctionStats stats;
  /// What its graph calls would have taken eagerly, less what they took and all waiting for the compiler.
  double saved_ns = 0;
  /// Graph calls whose kind and size were never timed eagerly. They count as saving nothing.
  int64_t unknown_calls = 0;
  /// The part of `compile_seconds`, and of guards in sampled calls, for which callers waited.
  int64_t waited_ns = 0;
  std::map<Device, OnDevice> devices;

  [[nodiscard]] std::optional<double> hit_rate() const;
};

/// In the order of History::functions. Over the whole run they are the stats that `jitscope report` gives.
std::vector<Figures> figures_in(const storage::History& history, storage::Interval when);
/// Of those that `function` stands for: one, or with 0 all. Medians, devices and verdicts are left out of a
/// sum.
Figures sum_of(const std::vector<Figures>& figures, FunctionId function = 0);

}  // namespace jitscope::views
