#include "app/cli/device_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "app/cli/text_table.h"
#include "engine/core/clock.h"

namespace jitscope::cli {
namespace {

using storage::DeviceUse;

std::string description_of(const DeviceInfo& info) {
  if (!info.is_available()) return "missing: " + info.reason;
  std::string text = fmt::format("{}, {}", info.model, format_bytes(info.memory_bytes));
  for (const auto& [name, version] : info.libraries) text += fmt::format("; {} {}", name, version);
  return text;
}

Row row_of(const std::string& function, const DeviceUse& use) {
  const auto duration = [](int64_t nanoseconds) { return format_duration(to_seconds(nanoseconds)); };
  const auto part = [&](int64_t DeviceCounts::* time_ns) {
    return use.counts ? duration(*use.counts.*time_ns) : "-";
  };
  return {function,
          use.device.name(),
          std::to_string(use.calls),
          use.median_ns ? format_duration(*use.median_ns / 1e9) : "-",
          duration(use.total_ns),
          part(&DeviceCounts::transfer_ns),
          part(&DeviceCounts::launch_ns),
          part(&DeviceCounts::kernel_ns),
          use.counts ? format_bytes(use.counts->transfer_bytes) : "-",
          use.counts ? std::to_string(use.counts->host_fallbacks) : "-",
          std::string(name_of(use.side))};
}

Json use_as_json(Device device, const BySide<DeviceUse>& sides) {
  Json json{{"device", device.name()}, {"calls", sides.graph.calls + sides.eager.calls}};
  std::optional<DeviceCounts> sum;
  for (const Side side : {Side::graph, Side::eager}) {
    const DeviceUse& use = sides[side];
    json[fmt::format("{}_calls", name_of(side))] = use.calls;
    json[fmt::format("{}_seconds", name_of(side))] = use.median_ns ? Json(*use.median_ns / 1e9) : Json();
    if (use.counts) sum = sum.value_or(DeviceCounts{}) += *use.counts;
  }
  json["run_seconds"] = to_seconds(sides.graph.total_ns + sides.eager.total_ns);
  const DeviceCounts counts = sum.value_or(DeviceCounts{});
  const auto measured = [&](int64_t nanoseconds) { return sum ? Json(to_seconds(nanoseconds)) : Json(); };
  json.update({{"transfer_seconds", measured(counts.transfer_ns)},
               {"launch_seconds", measured(counts.launch_ns)},
               {"kernel_seconds", measured(counts.kernel_ns)},
               {"transfers", counts.transfers},
               {"transfer_bytes", counts.transfer_bytes},
               {"launches", counts.launches},
               {"replays", counts.replays},
               {"host_fallbacks", counts.host_fallbacks}});
  return json;
}

}  // namespace

std::string devices_as_text(const std::vector<DeviceInfo>& devices) {
  std::vector<Row> rows;
  rows.reserve(devices.size());
  for (const DeviceInfo& info : devices) rows.push_back({info.device.name(), description_of(info)});
  return rows.empty() ? "" : aligned(rows);
}

Json devices_as_json(const std::vector<DeviceInfo>& devices) {
  Json list = Json::array();
  for (const DeviceInfo& info : devices) {
    Json libraries = Json::object();
    for (const auto& [name, version] : info.libraries) libraries[name] = version;
    list.push_back({{"name", info.device.name()},
                    {"available", info.is_available()},
                    {"reason", info.reason},
                    {"model", info.is_available() ? Json(info.model) : Json()},
                    {"memory_bytes", info.is_available() ? Json(info.memory_bytes) : Json()},
                    {"libraries", libraries}});
  }
  return list;
}

std::string device_uses_as_text(storage::SessionReader& session) {
  const std::vector<DeviceInfo> devices = storage::read_devices(session.database());
  std::string text =
      devices.size() > 1 ? "\nDevices of the recording machine\n" + devices_as_text(devices) : "";
  const std::vector<DeviceUse> uses = storage::read_device_uses(session.database());
  if (std::ranges::all_of(uses, [](const DeviceUse& use) { return use.device.is_cpu(); })) return text;

  std::vector<Row> rows{{"function", "device", "calls", "median", "total", "transfer", "launch", "kernel",
                         "copied", "on host", "side"}};
  std::vector<std::string> on_host;
  for (const storage::FunctionRow& function : session.functions()) {
    for (const storage::FallbackRow& why : session.fallbacks(function.id)) {
      if (why.kind != Fallback::Kind::host) continue;
      on_host.push_back(fmt::format("{} ({}:{}) {}", function.stats.name,
                                    std::filesystem::path(why.file).filename().string(), why.line,
                                    why.reason));
    }
    for (const DeviceUse& use : std::ranges::equal_range(uses, function.id, {}, &DeviceUse::function)) {
      rows.push_back(row_of(function.stats.name, use));
    }
  }
  return text + "\nBy device\n" + aligned(rows) +
         "median is of one call with its transfers, whatever its size; the other times are totals.\n"
         "kernel is on the device's clock, and may overlap launch. on host counts fallbacks to the CPU.\n" +
         section("Host fallbacks", on_host);
}

Json device_uses_as_json(const std::vector<DeviceUse>& uses, FunctionId function) {
  std::map<Device, BySide<DeviceUse>> by_device;
  for (const DeviceUse& use : std::ranges::equal_range(uses, function, {}, &DeviceUse::function)) {
    by_device[use.device][use.side] = use;
  }
  Json list = Json::array();
  for (const auto& [device, sides] : by_device) list.push_back(use_as_json(device, sides));
  return list;
}

}  // namespace jitscope::cli
