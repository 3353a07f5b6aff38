#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "engine/policy/events.h"
#include "engine/policy/function_stats.h"

namespace jitscope {

/// Of at least one duration.
int64_t median(std::vector<int64_t> durations_ns);

/// The median of a stream: exact for the first few hundred items, then of an evenly spaced sample of them
/// all.
class RunningMedian {
 public:
  void add(int64_t duration_ns) {
    if ((seen_++ & (spacing_ - 1)) == 0) keep(duration_ns);
  }
  [[nodiscard]] std::optional<double> seconds() const;

 private:
  void keep(int64_t duration_ns);

  std::vector<int64_t> kept_;
  uint64_t seen_ = 0;
  uint64_t spacing_ = 1;
};

/// Adds up one function's events. The live engine and the session writer each keep one.
class Tally {
 public:
  void add(const Call& call);
  void add(const Event::What& event);
  [[nodiscard]] FunctionStats stats() const;

 private:
  using BySide = std::array<RunningMedian, 2>;

  struct EntryTally {
    BySide times;
    int64_t calls = 0;
  };

  /// What the calls of entries that were timed both ways would take on each side.
  struct Comparison {
    double graph_seconds = 0;
    double eager_seconds = 0;
    void add(const EntryTally& entry);
  };

  FunctionStats stats_;
  BySide times_;
  std::map<EntryId, EntryTally> entries_;
  Comparison evicted_;
  int64_t compile_ns_ = 0;
  int64_t total_ns_ = 0;
  int64_t self_ns_ = 0;
};

}  // namespace jitscope
