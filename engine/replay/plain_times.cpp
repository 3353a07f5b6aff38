#include "engine/replay/plain_times.h"

#include <algorithm>

#include "engine/replay/nesting.h"
#include "engine/replay/tolls.h"

namespace jitscope::replay {
namespace {

/// Each round settles one more level of graphs inside eager calls.
constexpr int rounds = 3;

}  // namespace

PlainTimes::PlainTimes(const Recording& recording, const DeviceTimes& times)
    : recording_(recording), recorded_(times) {
  times_.emplace(recording, Device());
  const bool needs_corrections = std::ranges::any_of(
      recording.calls, [](const Call& call) { return call.children_ns > 0 || call.has(Call::batch); });
  if (!needs_corrections) return;
  callees_.resize(recording.calls.size());
  for_each_nested_call(recording, [&](uint32_t index, std::optional<uint32_t> caller) {
    if (caller && !recording.calls[index].has(Call::batch)) ++callees_[*caller];
  });
  for (int round = 0; round < rounds; ++round) {
    std::vector<int64_t> added_ns = add_up_callees();
    if (added_ns == added_ns_) break;
    added_ns_ = std::move(added_ns);
    times_.emplace(recording, Device(), added_ns_);
  }
}

int64_t PlainTimes::toll_in(uint32_t call) const {
  const Call& recorded = recording_.calls[call];
  const int64_t toll_ns = (callees_.empty() ? 0 : toll_of_a_call_ns * callees_[call]) +
                          (recorded.has(Call::batch) ? toll_of_an_iteration_ns * recorded.iterations : 0);
  return std::clamp<int64_t>((recorded.run_ns() - recorded.children_ns) / 4 * 3, 0, toll_ns);
}

std::optional<Estimate> PlainTimes::self(uint32_t call) const {
  const Call& recorded = recording_.calls[call];
  if (!recorded.device.is_cpu()) {
    // The eager side of a loop is CPython, whatever its device.
    const DeviceTimes::Estimate on_the_cpu =
        recorded_.estimate(call, recorded.has(Call::batch) ? recorded.device : Device(), Side::eager);
    if (!on_the_cpu.knows_device || !on_the_cpu.knows_side) return std::nullopt;
    return Estimate{on_the_cpu.self_ns, on_the_cpu.margin_ns};
  }
  const int64_t own_ns = times_->self_ns(call, Side::eager);
  if (recorded.side() == Side::eager) {
    const int64_t toll_ns = toll_in(call);
    return Estimate{own_ns - toll_ns, toll_ns / 2};
  }
  const std::optional<double> error = times_->error_of(recorded);
  if (!error) return std::nullopt;
  const int64_t ns = std::max<int64_t>(1, own_ns - (added_ns_.empty() ? 0 : added_ns_[call]));
  return Estimate{ns, static_cast<int64_t>(*error * static_cast<double>(ns))};
}

std::vector<int64_t> PlainTimes::add_up_callees() const {
  std::vector<int64_t> added_ns(recording_.calls.size());
  for_each_nested_call(recording_, [&](uint32_t index, std::optional<uint32_t> caller) {
    const Call& call = recording_.calls[index];
    if (caller) {
      const int64_t own_ns = call.duration_ns - call.children_ns;
      added_ns[*caller] +=
          added_ns[index] + self(index).value_or(Estimate{own_ns - call.overhead_ns}).ns - own_ns;
    }
    if (call.side() == Side::eager) added_ns[index] -= toll_in(index);
  });
  return added_ns;
}

}  // namespace jitscope::replay
