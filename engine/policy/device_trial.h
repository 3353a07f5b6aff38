#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/reasons/reason.h"
#include "engine/records/call.h"
#include "engine/settings/settings.h"

namespace jitscope {

/// Moves one function from device to device until each has shown its steady times, and then leaves it on
/// the fastest.
class DeviceTrial {
 public:
  /// A device that never becomes steady is given up after this many calls for each sample, or this long.
  static constexpr int64_t most_calls_per_sample = 25;
  static constexpr int64_t longest_stay_ns = 5'000'000'000;

  explicit DeviceTrial(const DeviceList& devices);

  /// Where the next call is to run.
  [[nodiscard]] Device device() const { return candidates_[current_].device; }
  /// A call has returned whose callees were done with their own sampling.
  [[nodiscard]] bool has_begun() const { return candidates_[0].calls > 0; }
  [[nodiscard]] bool is_over() const { return is_over_; }
  /// `kind` is that of the call's entry, if it has one. `is_steady`: its side was no longer in question.
  void note(const Call& call, std::string_view kind, bool is_steady, int64_t sample_count);
  /// As part of a function's reason.
  [[nodiscard]] Reason summary() const;

 private:
  /// A hash of the kind, and the size class.
  using Key = std::pair<uint64_t, uint8_t>;

  struct Candidate {
    Device device;
    std::map<Key, BySide<std::vector<int64_t>>> times_ns;
    int64_t calls = 0;
    int64_t spent_ns = 0;
    int64_t steady_in_a_row = 0;
    bool is_done = false;
  };

  [[nodiscard]] bool is_far_behind(const Candidate& candidate) const;
  void move_on();
  void choose();

  std::vector<Candidate> candidates_;
  std::map<Key, int64_t> calls_;
  size_t current_ = 0;
  /// Turns start short, so that a function with few calls sees each device. They grow by odd steps, so that
  /// they do not keep step with a program's cycle.
  int64_t turn_length_ = 2;
  int64_t calls_in_turn_ = 0;
  int64_t calls_waited_ = 0;
  bool is_over_ = false;
  bool has_compared_ = false;
};

}  // namespace jitscope
