#pragma once

#include <string>
#include <vector>

#include "app/cli/json_output.h"
#include "storage/format/device_tables.h"
#include "storage/read/session_reader.h"

/// What `devices` prints, and what `report` says of devices.
namespace jitscope::cli {

std::string devices_as_text(const std::vector<DeviceInfo>& devices);
Json devices_as_json(const std::vector<DeviceInfo>& devices);

/// Empty if the program kept to the CPU, and was asked for no other device.
std::string device_uses_as_text(storage::SessionReader& session);
/// An item for each device that the function ran on.
Json device_uses_as_json(const std::vector<storage::DeviceUse>& uses, FunctionId function);

}  // namespace jitscope::cli
