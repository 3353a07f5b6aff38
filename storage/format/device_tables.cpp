#include "storage/format/device_tables.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "storage/format/varint.h"

namespace jitscope::storage {

Device stored_device(std::string_view name) {
  try {
    return Device::named(name);
  } catch (const UserError&) {
    varint::report_damage("it names an unknown device");
  }
}

void write_device(Database& session, const DeviceInfo& info) {
  const std::string device = info.device.name();
  session.run("INSERT OR REPLACE INTO devices VALUES (?, ?, ?, ?)", device, info.reason, info.model,
              info.memory_bytes);
  for (const auto& [name, version] : info.libraries) {
    session.run("INSERT OR REPLACE INTO device_libraries VALUES (?, ?, ?)", device, name, version);
  }
}

std::vector<DeviceInfo> read_devices(Database& session) {
  std::vector<DeviceInfo> devices;
  for (Query row = session.query("SELECT name, reason, model, memory_bytes FROM devices"); row.next();) {
    DeviceInfo& info = devices.emplace_back();
    std::string name;
    row.read(name, info.reason, info.model, info.memory_bytes);
    info.device = stored_device(name);
    for (Query library = session.query(
             "SELECT name, version FROM device_libraries WHERE device = ? ORDER BY rowid", name);
         library.next();) {
      auto& [library_name, version] = info.libraries.emplace_back();
      library.read(library_name, version);
    }
  }
  std::ranges::sort(devices, {}, &DeviceInfo::device);
  return devices;
}

std::vector<DeviceUse> read_device_uses(Database& session) {
  std::map<std::tuple<FunctionId, Device, Side>, DeviceUse> uses;
  const auto use_in = [&](Query& row) -> DeviceUse& {
    FunctionId function = 0;
    std::string_view device;
    std::string_view side;
    row.read(function, device, side);
    const DeviceUse use{function, stored_device(device), side_named(side)};
    return uses.try_emplace({function, use.device, use.side}, use).first->second;
  };
  for (Query row =
           session.query("SELECT function_id, device, side, calls, total_ns, median_ns FROM call_summaries");
       row.next();) {
    DeviceUse& use = use_in(row);
    row.read(use.calls, use.total_ns, use.median_ns);
  }
  for (Query row = session.query(R"sql(
           SELECT function_id, device, side, sum(transfer_ns), sum(launch_ns), sum(kernel_ns), sum(transfers),
                  sum(transfer_bytes), sum(launches), sum(replays), sum(host_fallbacks)
           FROM device_work GROUP BY 1, 2, 3)sql");
       row.next();) {
    DeviceCounts& counts = use_in(row).counts.emplace();
    row.read(counts.transfer_ns, counts.launch_ns, counts.kernel_ns, counts.transfers, counts.transfer_bytes,
             counts.launches, counts.replays, counts.host_fallbacks);
  }
  std::vector<DeviceUse> all;
  all.reserve(uses.size());
  for (const auto& [key, use] : uses) all.push_back(use);
  return all;
}

}  // namespace jitscope::storage
