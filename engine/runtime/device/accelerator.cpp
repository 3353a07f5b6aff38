#include "engine/runtime/device/accelerator.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "engine/core/clock.h"
#include "engine/devices/registry.h"

namespace jitscope {

Accelerator::Accelerator(Device device, Driver& driver)
    : device_(device), driver_(driver), pool_(driver), staging_(driver), replays_(driver) {}

Accelerator& Accelerator::of(Device device) {
  static auto& known = *new std::map<Device, Accelerator*>;
  Accelerator*& found = known[device];
  if (found == nullptr || is_lost_to_fork(device)) found = new Accelerator(device, driver_of(device));
  return *found;
}

void Accelerator::free_pool() {
  replays_.forget(nullptr);
  driver_.wait();
  pool_.trim();
}

OutOfDeviceMemory Accelerator::lack_of_room(const std::string& what) const {
  return OutOfDeviceMemory(
      fmt::format("{} has no room for {}, even with its pool freed; let go of tensors, work in smaller "
                  "pieces, or use device=cpu",
                  device_.name(), what));
}

DeviceBlock Accelerator::allocate(size_t bytes) {
  if (DeviceBlock block = pool_.allocate(bytes); block.address() != 0) return block;
  free_pool();
  if (DeviceBlock block = pool_.allocate(bytes); block.address() != 0) return block;
  throw lack_of_room(fmt::format("{} more bytes", bytes));
}

void Accelerator::launch(DeviceProgram& program, uint32_t task, const TaskMemory& memory) {
  for (bool has_freed = false;; has_freed = true) {
    try {
      return program.launch(task, memory);
    } catch (const OutOfDeviceMemory&) {
      throw;
    } catch (const std::bad_alloc&) {
      if (has_freed) throw lack_of_room("a kernel");
      free_pool();
    }
  }
}

DeviceAddress Accelerator::workspace(size_t number, size_t bytes) {
  if (workspaces_.size() <= number) workspaces_.resize(number + 1);
  if (workspaces_[number].address() == 0 || workspaces_[number].bytes() < bytes) {
    if (workspaces_[number].address() != 0) replays_.forget(nullptr);
    workspaces_[number] = {};
    workspaces_[number] = allocate(bytes);
  }
  return workspaces_[number].address();
}

DeviceMeter& Accelerator::note_work() {
  ++queued_;
  DeviceMeter& meter = DeviceMeter::of_this_thread();
  meter.device = device_;
  meter.has_left_work = true;
  return meter;
}

template <class Copy>
void Accelerator::transfer(size_t bytes, const Copy& copy) {
  if (bytes == 0) return;
  // A forked child gets its error here, should it hold a tensor of its parent's.
  of(device_);
  DeviceMeter& meter = note_work();
  ++meter.counts.transfers;
  meter.counts.transfer_bytes += static_cast<int64_t>(bytes);
  if (meter.care != DeviceMeter::Care::times) return copy();
  driver_.wait();
  const int64_t start_ns = now_ns();
  copy();
  driver_.wait();
  meter.counts.transfer_ns += now_ns() - start_ns;
  note_ended(queued_);
}

void Accelerator::upload(DeviceAddress to, const char* from, size_t bytes) {
  transfer(bytes, [&] { staging_.upload(to, from, bytes); });
}

void Accelerator::download(char* to, DeviceAddress from, size_t bytes, Caller& caller, const bool& is_there) {
  // Queued behind the work, a few bytes need no wait of their own.
  const bool rides_along = bytes > 0 && bytes <= Staging::slot_bytes &&
                           DeviceMeter::of_this_thread().care != DeviceMeter::Care::times;
  if (rides_along) transfer(bytes, [&] { staging_.download_to_slot(from, bytes); });
  const uint64_t queued = queued_;
  wait(caller);
  if (is_there) return;
  if (rides_along && queued == queued_) return static_cast<void>(std::memcpy(to, staging_.slot(), bytes));
  transfer(bytes, [&] {
    staging_.download(to, from, bytes);
    note_ended(queued_);
  });
}

void Accelerator::wait(Caller& caller) {
  of(device_);
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
  if (!is_busy()) return;
  const uint64_t awaited = queued_;
  caller.step_aside();
  try {
    driver_.wait();
  } catch (const std::exception&) {
    caller.step_back_in();
    throw;
  }
  caller.step_back_in();
  note_ended(awaited);
}

void Accelerator::note_ended(uint64_t queued) {
  ended_ = std::max(ended_, queued);
  DeviceMeter::of_this_thread().has_left_work = false;
}

Driver::Event Accelerator::take_event() {
  if (spare_events_.empty()) return driver_.create_event();
  const Driver::Event event = spare_events_.back();
  spare_events_.pop_back();
  return event;
}

void Accelerator::forget(const DeviceProgram& program) noexcept {
  try {
    replays_.forget(&program);
    // Its code may be about to be unloaded.
    if (is_busy()) driver_.wait();
  } catch (const std::exception&) {
    late_failure_ = std::current_exception();
  }
}

}  // namespace jitscope
