#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>

#include "engine/devices/interface/device_info.h"
#include "engine/kernel/device_schedule.h"

namespace jitscope {

using DeviceAddress = uint64_t;

/// A vendor's library has failed. The message names the call and the code.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Where a buffer lies on the device.
struct Placement {
  /// As the driver allocated it.
  DeviceAddress block = 0;
  /// The bytes from there to where the buffer's accesses count from.
  int64_t origin = 0;
  int64_t block_bytes = 0;
};

/// Memory for the inside of one task. Every task shares it, since they run in turn.
class Workspaces {
 public:
  virtual ~Workspaces() = default;
  /// A block of at least that size, another for each number. It stays valid for every replay that was
  /// recorded with it. Throws std::bad_alloc.
  virtual DeviceAddress workspace(size_t number, size_t bytes) = 0;
};

/// What tasks work on. Both tables are by buffer.
struct TaskMemory {
  const Placement* device;
  /// For symbols, and for each buffer that `is_passed_by_value`.
  char* const* host;
  Workspaces& workspaces;
};

/// Tasks with their addresses, sizes and numbers fixed, which cost less to queue again.
class Replay {
 public:
  /// The device is idle by then.
  virtual ~Replay() = default;
  virtual void launch() = 0;
};

/// What a device made of the tasks of one schedule, which outlives it.
class DeviceProgram {
 public:
  virtual ~DeviceProgram() = default;
  /// Queues a kernel or a statement. Throws Unsupported if the device refuses a statement, which has not
  /// written its result then; the host computes it.
  virtual void launch(uint32_t task, const TaskMemory& memory) = 0;
  /// Runs nothing. The same tasks have been launched with the same sizes before. Null if it cannot.
  virtual std::unique_ptr<Replay> record(std::span<const uint32_t> tasks, const TaskMemory& memory) = 0;
  [[nodiscard]] virtual size_t code_bytes() const = 0;
  /// What the vendor's compiler was given for that kernel, if anything.
  [[nodiscard]] virtual std::string source_of(size_t /*kernel*/) const { return ""; }
};

/// One device behind its vendor's libraries, with one queue of work. It is never destroyed.
///
/// Any thread may call `info`, `style`, `compile` and `wait` at any time. The rest is for one thread at a
/// time, which need not be the same one. All throw DeviceError.
class Driver {
 public:
  using Event = void*;

  virtual ~Driver() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  [[nodiscard]] virtual DeviceStyle style() const = 0;
  /// With `any_size`, code is to serve other sizes and constants too. Throws Unsupported if it cannot.
  virtual std::unique_ptr<DeviceProgram> compile(const Schedule& schedule, bool any_size) = 0;

  /// At least 64-byte aligned; 0 if there is no memory left. `bytes` is above 0.
  virtual DeviceAddress allocate(size_t bytes) = 0;
  /// The device is idle by then.
  virtual void release(DeviceAddress block) = 0;
  /// Host memory that copies can use while the host goes on. It is never freed. Null if there is none.
  virtual void* allocate_pinned(size_t bytes) = 0;

  /// Both only queue the copy. Each address is a multiple of 64.
  virtual void upload(DeviceAddress to, const void* pinned, size_t bytes) = 0;
  virtual void download(void* pinned, DeviceAddress from, size_t bytes) = 0;
  /// For all that has been queued.
  virtual void wait() = 0;

  /// It is never destroyed, and is recorded again and again.
  virtual Event create_event() = 0;
  virtual void record(Event event) = 0;
  virtual void wait_for(Event event) = 0;
  /// Both have been waited for.
  virtual int64_t elapsed_ns(Event start, Event end) = 0;
};

/// A vendor's libraries, loaded.
class Vendor {
 public:
  virtual ~Vendor() = default;
  /// At least 1.
  [[nodiscard]] virtual int device_count() const = 0;
  /// Each device is opened once. Throws DeviceError or UserError.
  virtual std::unique_ptr<Driver> open(int number) = 0;
};

}  // namespace jitscope
