#include "storage/record/device_keeper.h"

#include "engine/devices/registry.h"
#include "storage/format/device_tables.h"

namespace jitscope::storage {

void DeviceKeeper::note(const EventBatch& batch) {
  for (const EventBatch::ThreadCalls& own : batch.threads) {
    for (const Call& call : own.calls) {
      if (!call.device.is_cpu()) seen_.insert(call.device);
    }
  }
  for (const Event& event : batch.events) {
    if (const auto* worked = std::get_if<DeviceWorked>(&event.what)) seen_.insert(worked->device);
    const auto* change = std::get_if<SettingChange>(&event.what);
    if (change == nullptr || change->assignment.name != "device") continue;
    const DeviceList named = DeviceList::named(change->assignment.value);
    seen_.insert(named.all().begin(), named.all().end());
  }
}

void DeviceKeeper::write(Database& session) {
  for (const Device device : seen_) {
    if (written_.contains(device)) continue;
    const DeviceInfo info = describe_device(device);
    session.write_atomically([&] { write_device(session, info); });
    written_.insert(device);
  }
}

}  // namespace jitscope::storage
