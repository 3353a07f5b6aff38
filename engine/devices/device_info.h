#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/device.h"

namespace jitscope {

struct DeviceInfo {
  Device device;
  /// Empty if it is available; otherwise why it is missing, and the mend.
  std::string reason;
  /// As its maker calls it.
  std::string model;
  int64_t memory_bytes = 0;
  /// Names and versions.
  std::vector<std::pair<std::string, std::string>> libraries;

  [[nodiscard]] bool is_available() const { return reason.empty(); }
};

/// The CPU, then each vendor's devices, or one row that says why it has none. It loads their libraries.
std::vector<DeviceInfo> list_devices();
/// The same for one device.
DeviceInfo describe_device(Device device);
/// Throws UserError, with the reason and the mend, unless this process can run on it.
void require_device(Device device);

}  // namespace jitscope
