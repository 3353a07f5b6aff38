#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <span>
#include "engine/replay/recording.h"

namespace jitscope::replay {

/// What a recorded call would have taken on either side of one device, going by the calls there of the same
/// function that had the same dtypes and flags, and about as much work.
class CallTimes {
 public:
  /// Of the calls of one function that could be captured.
  struct Summary {
    BySide<bool> was_timed;
    /// Calls of one kind ran on both sides.
    bool has_ratio = false;
    bool was_sent_to_graph = false;
    /// Its graphs called recorded functions, instead of inlining them.
    bool calls_from_graphs = false;

    /// Its graphs found no array work to do.
    [[nodiscard]] bool is_idle() const { return was_sent_to_graph && !was_timed.graph; }
  };

  /// By call, `added_ns` is put on each eager call's time. It may be empty, and must outlive this.
  CallTimes(const Recording& recording, Device device, std::span<const int64_t> added_ns = {});
  CallTimes(const CallTimes&) = delete;
  CallTimes& operator=(const CallTimes&) = delete;
  ~CallTimes() = default;

  [[nodiscard]] Device device() const { return device_; }
  /// For a call that ran on this device. Without capturing, compiling and the recorded calls that it made.
  /// Where a function has no ratio, this is the recorded time.
  [[nodiscard]] int64_t self_ns(uint32_t call, Side side) const {
    const Call& recorded = recording_.calls[call];
    return recorded.side() == side ? recorded.run_ns() - recorded.children_ns : other_side_ns(recorded);
  }
  /// For the same: the share by which its time on the other side may be off, or nothing if that is unknown.
  [[nodiscard]] std::optional<double> error_of(const Call& call) const;
  /// For the same: how much longer than its like it took, as far as that would hold elsewhere too.
  [[nodiscard]] double scale_of(const Call& call) const;
  /// For a call that ran on another device: the usual time of its like here, or 0 for a side that has none.
  [[nodiscard]] BySide<double> usual_self_ns(const Call& call) const;
  [[nodiscard]] const Summary& of(FunctionId function) const;
  /// For each kind and size class that it was called with, if it was timed on both sides.
  [[nodiscard]] std::vector<KeptVerdict> verdicts(FunctionId function, double adj_coef) const;

 private:
  /// An even sample of some calls' times.
  struct Sample {
    std::vector<int64_t> kept_ns;
    uint64_t seen = 0;

    void add(int64_t duration_ns);
  };

  /// The calls of one kind whose work is within a quarter of an octave.
  struct Cell {
    double work = 0;
    int64_t calls = 0;
    BySide<Sample> clean;
    /// Cold, or beside a compile. They count if the others are few, or slower.
    BySide<Sample> rough;
    /// 0 if unknown.
    BySide<double> measured_ns;
    BySide<double> typical_ns;
    /// The share by which `typical_ns` may be off.
    BySide<double> error;
    /// Times vary so much that they must depend on the data.
    BySide<bool> is_spread;
    bool is_of_batches = false;
    /// Of its eager calls.
    int64_t run_ns = 0;
    int64_t children_ns = 0;
  };

  struct Kind {
    /// By rising work.
    std::map<int, Cell> cells;
    /// The same, for speed; null where there is none.
    std::vector<Cell*> by_bucket;
  };

  struct Function : Summary {
    bool is_recursive = false;
    std::map<std::string, Kind> kinds;
    /// The calls that could not be captured or have no signature, by size class.
    std::map<uint8_t, Cell> others;
  };

  /// Where the calls of one schema go.
  struct Place {
    Function* function = nullptr;
    Kind* kind = nullptr;
    /// Set if they all have the same work.
    Cell* cell = nullptr;
  };

  void add(const Call& call);
  [[nodiscard]] bool is_comparable(const Call& call) const;
  [[nodiscard]] double work_in(const Call& call) const;
  [[nodiscard]] const Cell& cell_of(const Call& call) const;
  [[nodiscard]] int64_t comparable_ns(const Call& call) const;
  [[nodiscard]] double scale_in(const Cell& cell, const Call& call) const;
  [[nodiscard]] int64_t other_side_ns(const Call& call) const;
  void add_time(Cell& cell, const Call& call) const;
  static void measure(Cell& cell);
  static void fill_gaps(Function& function);
  static double estimate(const Kind& kind, const Cell& cell, Side side);

  const Recording& recording_;
  Device device_;
  std::span<const int64_t> added_ns_;
  std::map<FunctionId, Function> functions_;
  std::vector<Place> places_;
};

}  // namespace jitscope::replay
