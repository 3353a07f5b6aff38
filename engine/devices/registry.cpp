#include "engine/devices/registry.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "engine/core/errors.h"
#include "engine/core/fork.h"
#include "engine/core/hardware.h"
#include "engine/devices/ascend/ascend.h"
#include "engine/devices/cuda/cuda.h"

namespace jitscope {
namespace {

/// A vendor that failed to load is tried again, since the user may have mended that meanwhile.
struct VendorSlot {
  std::unique_ptr<Vendor> (*load)();
  std::unique_ptr<Vendor> vendor;
  std::map<int, std::unique_ptr<Driver>> drivers;
  /// Loaded, or being loaded.
  std::atomic<bool> is_in_use = false;
  std::atomic<bool> is_lost = false;
};

struct Registry {
  std::mutex mutex;
  std::array<VendorSlot, 2> slots{{{load_cuda}, {load_ascend}}};

  VendorSlot& slot_of(Device device) { return slots.at(static_cast<size_t>(device.kind) - 1); }
};

Registry& registry() {
  static Registry* const shared = [] {
    // A fork must not wait for the lock: by then it may hold a vendor's own, or the compiler's. The child
    // gets a new one, and leaves alone whatever the parent may have been changing.
    on_fork(ForkStage::devices, {.in_child = [] {
              for (VendorSlot& slot : registry().slots) slot.is_lost = slot.is_in_use.load();
              std::construct_at(&registry().mutex);
            }});
    return new Registry;
  }();
  return *shared;
}

void load(VendorSlot& slot) {
  slot.is_in_use = true;
  try {
    slot.vendor = slot.load();
  } catch (...) {
    slot.is_in_use = false;
    throw;
  }
}

/// Throws the bare reason.
Driver& open(Device device) {
  const std::scoped_lock lock(registry().mutex);
  VendorSlot& slot = registry().slot_of(device);
  if (slot.is_lost) {
    throw UserError(
        "this process was forked after its parent had used it; start children with multiprocessing's "
        "spawn or forkserver method");
  }
  if (!slot.vendor) load(slot);
  const int count = slot.vendor->device_count();
  if (device.number >= count) {
    throw UserError(
        fmt::format("there {} only {}; use a number below that", count == 1 ? "is" : "are", count));
  }
  std::unique_ptr<Driver>& driver = slot.drivers[device.number];
  if (!driver) driver = slot.vendor->open(device.number);
  return *driver;
}

}  // namespace

Driver& driver_of(Device device) {
  try {
    return open(device);
  } catch (const std::runtime_error& error) {
    throw UserError(fmt::format("the device {} is not available: {}", device.name(), error.what()));
  }
}

bool is_lost_to_fork(Device device) { return registry().slot_of(device).is_lost; }

void require_device(Device device) {
  if (!device.is_cpu()) driver_of(device);
}

DeviceInfo describe_device(Device device) {
  if (device.is_cpu()) {
    return {.model = describe_hardware(), .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)};
  }
  try {
    return open(device).info();
  } catch (const std::runtime_error& error) {
    return {.device = device, .reason = error.what()};
  }
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> all{describe_device({})};
  for (const Device::Kind kind : {Device::Kind::cuda, Device::Kind::ascend}) {
    all.push_back(describe_device({kind}));
    const auto count = [&] {
      const std::scoped_lock lock(registry().mutex);
      const VendorSlot& slot = registry().slot_of({kind});
      return slot.vendor && !slot.is_lost ? slot.vendor->device_count() : 0;
    }();
    for (int number = 1; number < count && number <= UINT8_MAX; ++number) {
      all.push_back(describe_device({kind, static_cast<uint8_t>(number)}));
    }
  }
  return all;
}

}  // namespace jitscope
