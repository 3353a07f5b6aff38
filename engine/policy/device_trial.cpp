#include "engine/policy/device_trial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/core/hash.h"
#include "engine/reasons/why.h"
#include "engine/records/tally.h"

namespace jitscope {
namespace {

constexpr size_t most_times_kept = 64;
constexpr int64_t most_calls_waiting_for_children = 256;

/// Of the side that would serve.
int64_t best_median_ns(const BySide<std::vector<int64_t>>& times_ns) {
  return std::min(times_ns.eager.empty() ? INT64_MAX : median(times_ns.eager),
                  times_ns.graph.empty() ? INT64_MAX : median(times_ns.graph));
}

}  // namespace

DeviceTrial::DeviceTrial(const DeviceList& devices) {
  for (const Device device : devices.all()) candidates_.push_back({device});
}

void DeviceTrial::note(const Call& call, std::string_view kind, bool is_steady, int64_t sample_count) {
  if (call.has(Call::recursive)) return;
  if (call.has(Call::child_learning) && ++calls_waited_ <= most_calls_waiting_for_children) return;
  Candidate& own = candidates_[current_];
  const Key key(hash_of(kind), call.size_class);
  constexpr uint16_t says_little = Call::raised | Call::miss | Call::disturbed | Call::unawaited;
  const bool is_here = call.device == own.device;
  // A device's first call pays for its libraries.
  const bool is_timed = is_here && own.calls > 0 && (call.flags & says_little) == 0;
  if (is_timed) {
    std::vector<int64_t>& times_ns = own.times_ns[key][call.side()];
    if (times_ns.size() < most_times_kept) times_ns.push_back(call.each_ns());
    ++calls_[key];
  }
  if (own.calls++ > 0) own.spent_ns += call.run_ns();
  own.steady_in_a_row = (is_timed && is_steady) || !is_here ? own.steady_in_a_row + 1 : 0;
  own.is_done = own.steady_in_a_row >= sample_count || own.calls >= most_calls_per_sample * sample_count ||
                (own.spent_ns > longest_stay_ns && !own.times_ns.empty()) || is_far_behind(own);
  if (own.is_done || ++calls_in_turn_ >= turn_length_) move_on();
}

// Small arrays take a GPU a hundred times as long, so a full trial would cost more than the whole program.
bool DeviceTrial::is_far_behind(const Candidate& candidate) const {
  constexpr int64_t far_ratio = 10;
  constexpr int64_t dear_ns = 100'000'000;
  const auto is_beaten = [&](const auto& timed) {
    // Its first graph may have paid for starting a library.
    const bool is_telling = timed.second.graph.size() >= 2 || candidate.steady_in_a_row > 0;
    return is_telling && std::ranges::any_of(candidates_, [&](const Candidate& rival) {
             const auto theirs = rival.times_ns.find(timed.first);
             return theirs != rival.times_ns.end() &&
                    best_median_ns(theirs->second) < best_median_ns(timed.second) / far_ratio;
           });
  };
  return candidate.spent_ns > dear_ns && !candidate.times_ns.empty() &&
         std::ranges::all_of(candidate.times_ns, is_beaten);
}

void DeviceTrial::move_on() {
  calls_in_turn_ = 0;
  if (std::ranges::all_of(candidates_, &Candidate::is_done)) return choose();
  do {
    current_ = (current_ + 1) % candidates_.size();
    if (current_ == 0) turn_length_ = 2 * turn_length_ + 1;
  } while (candidates_[current_].is_done);
}

void DeviceTrial::choose() {
  is_over_ = true;
  const auto is_timed = [](const Candidate& each) { return !each.times_ns.empty(); };
  const auto is_shared = [&](const Key& key) {
    return std::ranges::all_of(
        candidates_, [&](const Candidate& each) { return !is_timed(each) || each.times_ns.contains(key); });
  };
  const bool has_shared =
      std::ranges::any_of(calls_, [&](const auto& each) { return is_shared(each.first); });
  // Like is compared with like. Only where the devices saw no call in common does each answer for its own.
  const auto mean_ns = [&](const Candidate& candidate) {
    double total_ns = 0;
    double calls = 0;
    for (const auto& [key, times_ns] : candidate.times_ns) {
      if (has_shared && !is_shared(key)) continue;
      const auto weight = static_cast<double>(calls_.at(key));
      total_ns += weight * static_cast<double>(best_median_ns(times_ns));
      calls += weight;
    }
    return calls == 0 ? static_cast<double>(INT64_MAX) : total_ns / calls;
  };
  current_ = std::ranges::min_element(candidates_, {}, mean_ns) - candidates_.begin();
  has_compared_ = std::ranges::all_of(candidates_, is_timed);
}

Reason DeviceTrial::summary() const {
  std::vector<std::string> names;
  for (const Candidate& each : candidates_) {
    if (!is_over_ || each.times_ns.empty() != has_compared_) names.push_back(each.device.name());
  }
  const std::string list = fmt::format("{}", fmt::join(names, ", "));
  if (!is_over_) return {Why::sampling_devices, list};
  if (has_compared_) return {Why::fastest_device, device().name(), list};
  return {Why::uncompared_device, device().name(), list};
}

}  // namespace jitscope
