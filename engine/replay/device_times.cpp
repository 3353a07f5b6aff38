#include "engine/replay/device_times.h"

#include <algorithm>
#include <iterator>

namespace jitscope::replay {

DeviceTimes::DeviceTimes(const Recording& recording) : recording_(recording) {
  for (const Device device : recording.devices) devices_.emplace_back(recording, device);
  for (const Call& call : recording.calls) {
    Stay& stay = functions_[call.function].stays[call.device];
    ++stay.calls;
    stay.was_sent = stay.was_sent || !call.has(Call::followed_tensor);
  }
  if (devices_.size() < 2) return;
  for (uint32_t index = 0; index < recording.calls.size(); ++index) {
    const Call& call = recording.calls[index];
    if (call.has(Call::followed_tensor) || call.has(Call::child_learning)) continue;
    Function& function = functions_[call.function];
    function.movable_ns += call.run_ns();
    for (auto& [device, stay] : function.stays) {
      if (estimate(index, device, call.side()).knows_device) stay.covered_ns += call.run_ns();
    }
  }
}

const CallTimes* DeviceTimes::on(Device device) const {
  const auto found = std::ranges::find(devices_, device, &CallTimes::device);
  return found == devices_.end() ? nullptr : &*found;
}

DeviceTimes::Estimate DeviceTimes::estimate_moved(uint32_t call, Device device, Side side) const {
  const Call& recorded = recording_.calls[call];
  const CallTimes& own = *on(recorded.device);
  if (const CallTimes* other = device == recorded.device ? nullptr : on(device)) {
    const BySide<double> usual_ns = other->usual_self_ns(recorded);
    const bool knows_side = usual_ns[side] > 0;
    if (const double time_ns = usual_ns[knows_side ? side : opposite_of(side)]; time_ns > 0) {
      const auto self_ns = static_cast<int64_t>(std::clamp(time_ns * own.scale_of(recorded), 1.0, 1e15));
      return {self_ns, true, knows_side, knows_side ? self_ns / 5 : self_ns};
    }
  }
  const int64_t self_ns = own.self_ns(call, side);
  // A time that only stands in for another may be off by as much as it is.
  const double error = device == recorded.device ? own.error_of(recorded).value_or(1) : 1;
  return {self_ns, device == recorded.device, side == recorded.side() || own.of(recorded.function).has_ratio,
          static_cast<int64_t>(error * static_cast<double>(self_ns))};
}

bool DeviceTimes::has_run_on(FunctionId function, Device device) const {
  const auto found = functions_.find(function);
  return found != functions_.end() && found->second.stays.contains(device);
}

const CallTimes::Summary& DeviceTimes::of(FunctionId function, Device device) const {
  static const CallTimes::Summary never_called;
  if (devices_.size() == 1) return devices_[0].of(function);
  const auto found = functions_.find(function);
  if (found == functions_.end()) return never_called;
  const std::map<Device, Stay>& stays = found->second.stays;
  if (!stays.contains(device)) {
    device = std::ranges::max_element(stays, {}, [](const auto& each) { return each.second.calls; })->first;
  }
  return on(device)->of(function);
}

std::vector<DeviceTimes::Visit> DeviceTimes::visits(FunctionId function) const {
  std::vector<Visit> visits;
  const auto found = functions_.find(function);
  if (found == functions_.end()) return visits;
  const auto movable_ns = static_cast<double>(found->second.movable_ns);
  for (const auto& [device, stay] : found->second.stays) {
    if (stay.was_sent) {
      visits.push_back({device, movable_ns > 0 ? static_cast<double>(stay.covered_ns) / movable_ns : 1});
    }
  }
  return visits;
}

std::vector<KeptVerdict> DeviceTimes::verdicts(FunctionId function, double adj_coef) const {
  std::vector<KeptVerdict> all;
  for (const CallTimes& times : devices_) {
    std::ranges::move(times.verdicts(function, adj_coef), std::back_inserter(all));
  }
  return all;
}

}  // namespace jitscope::replay
