#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "engine/devices/interface/device_info.h"
#include "engine/records/ids.h"
#include "storage/sqlite/database.h"

/// What a session holds of devices. Nothing here needs one.
namespace jitscope::storage {

/// The calls of one function on one device and side, over the whole run.
struct DeviceUse {
  FunctionId function = 0;
  Device device;
  Side side = Side::eager;
  int64_t calls = 0;
  /// Without capturing and compiling.
  int64_t total_ns = 0;
  std::optional<double> median_ns;
  /// Empty on the CPU, and in a prediction.
  std::optional<DeviceCounts> counts;
};

/// Throws UserError, as for a damaged session, if it names none.
Device stored_device(std::string_view name);

/// It takes the place of what was known of that device.
void write_device(Database& session, const DeviceInfo& info);
/// Those of the recording machine that the program used or was asked to, the CPU first.
std::vector<DeviceInfo> read_devices(Database& session);
/// By function and device.
std::vector<DeviceUse> read_device_uses(Database& session);

}  // namespace jitscope::storage
