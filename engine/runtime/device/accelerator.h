#pragma once

#include <exception>
#include <vector>

#include "engine/runtime/device/device_pool.h"
#include "engine/runtime/device/meter.h"
#include "engine/runtime/device/replay_cache.h"
#include "engine/runtime/device/staging.h"
#include "engine/runtime/host/caller.h"

namespace jitscope {

/// A device other than the CPU, with all that every vendor's needs: pooled memory, copies, replays and
/// events.
///
/// Callers take turns at it, and at all that is built on it: another thread may get in only while one has
/// stepped aside. Under Python, the interpreter lock sees to that.
class Accelerator final : public Workspaces {
 public:
  /// It is never destroyed. Throws UserError if the device is missing, as it is to a forked child.
  static Accelerator& of(Device device);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] Driver& driver() const { return driver_; }
  [[nodiscard]] ReplayCache& replays() { return replays_; }

  /// Frees the pool and tries again, before it throws OutOfDeviceMemory.
  DeviceBlock allocate(size_t bytes);
  /// The same, since loading code and starting a library take memory too.
  void launch(DeviceProgram& program, uint32_t task, const TaskMemory& memory);
  DeviceAddress workspace(size_t number, size_t bytes) override;

  void upload(DeviceAddress to, const char* from, size_t bytes);
  /// Waits for all earlier work. Meanwhile another thread may set `is_there`, and `to` is then left alone.
  void download(char* to, DeviceAddress from, size_t bytes, Caller& caller, const bool& is_there);

  /// Gives the meter that the work counts on.
  DeviceMeter& note_work();
  [[nodiscard]] bool is_busy() const { return queued_ != ended_; }
  /// Throws the DeviceError of any work that has failed since the last wait.
  void wait(Caller& caller);

  Driver::Event take_event();
  void give_back(Driver::Event event) { spare_events_.push_back(event); }

  /// Before the program ends.
  void forget(const DeviceProgram& program) noexcept;

 private:
  Accelerator(Device device, Driver& driver);

  void free_pool();
  [[nodiscard]] OutOfDeviceMemory lack_of_room(const std::string& what) const;
  void note_ended(uint64_t queued);
  template <class Copy>
  void transfer(size_t bytes, const Copy& copy);

  Device device_;
  Driver& driver_;
  DevicePool pool_;
  Staging staging_;
  ReplayCache replays_;
  std::vector<DeviceBlock> workspaces_;
  std::vector<Driver::Event> spare_events_;
  uint64_t queued_ = 0;
  uint64_t ended_ = 0;
  /// Met where it could not be thrown.
  std::exception_ptr late_failure_;
};

}  // namespace jitscope
