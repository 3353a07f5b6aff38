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

}  // namespace jitscope
