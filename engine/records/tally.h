#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "engine/records/events.h"
#include "engine/records/function_stats.h"

namespace jitscope {

/// Of at least one duration.
int64_t median(std::vector<int64_t> durations_ns);

/// The median of a stream: exact for the first thousand items, then of a uniform sample of them all.
class RunningMedian {
 public:
  void add(int64_t duration_ns) {
    // Drawn by lot, because every nth call may always be the same kind of call.
    if (const auto ticket = static_cast<uint32_t>(lottery_() >> 32); ticket <= highest_ticket_) {
      keep({ticket, duration_ns});
    }
  }
  [[nodiscard]] std::optional<double> seconds() const;

 private:
  struct Item {
    uint32_t ticket;
    int64_t duration_ns;
  };

  void keep(Item item);

  std::vector<Item> kept_;
  /// A power of two as its modulus spares each call a division.
  std::linear_congruential_engine<uint64_t, 6364136223846793005, 1442695040888963407, 0> lottery_;
  uint32_t highest_ticket_ = UINT32_MAX;
};

/// Adds up one function's events. The live engine and the session writer each keep one.
class Tally {
 public:
  Tally() = default;
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() = default;

  void add(const Call& call);
  void add(const Event::What& event);
  [[nodiscard]] FunctionStats stats() const;
  /// Of one call, if any was timed there.
  [[nodiscard]] std::optional<double> median_seconds(Device device, Side side) const;
  [[nodiscard]] int64_t calls() const { return stats_.calls; }
  [[nodiscard]] int64_t evictions() const { return stats_.evictions; }
  [[nodiscard]] bool has_captured() const { return compile_ns_ > 0; }

 private:
  /// For one size class of one entry.
  struct EntryTally {
    BySide<RunningMedian> times;
    int64_t calls = 0;
    Device device;
  };

  /// What the calls of entries that were timed both ways would take on each side.
  struct Comparison {
    double graph_seconds = 0;
    double eager_seconds = 0;
    double calls = 0;
    void add(const EntryTally& entry);
  };

  using Entries = std::map<std::pair<EntryId, uint8_t>, EntryTally>;

  void fold_evicted();

  FunctionStats stats_;
  std::map<Device, BySide<RunningMedian>> by_device_;
  /// Those of `device_`.
  BySide<RunningMedian>* times_ = &by_device_[Device()];
  Entries entries_;
  std::set<EntryId> held_;
  EntryId newest_ = 0;
  /// Shortcuts into `entries_`, by a hash of the key.
  std::array<Entries::value_type*, 32> recent_{};
  std::map<Device, Comparison> evicted_;
  std::set<SideExit, BySideExitPlace> side_exits_;
  Device device_;
  DeviceCounts on_devices_;
  int64_t compile_ns_ = 0;
  int64_t total_ns_ = 0;
  int64_t self_ns_ = 0;
};

}  // namespace jitscope
