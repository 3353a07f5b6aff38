#pragma once

#include "engine/core/memory_pool.h"
#include "engine/runtime/device/accelerator.h"

namespace jitscope {

/// Bytes that have a place on the host and one on a device, and are copied only when the other side needs
/// them. Before anything is written, both sides count as up to date.
struct Mirror {
  Accelerator* accelerator = nullptr;
  size_t bytes = 0;
  /// Each is null until that side is first used.
  char* host = nullptr;
  DeviceAddress address = 0;
  bool is_on_host = true;
  bool is_on_device = true;
  /// The memory behind them, where the mirror owns it.
  PooledBlock host_block;
  DeviceBlock device_block;

  /// Of memory that the host has written.
  static Mirror of_host(Accelerator& accelerator, char* host, size_t bytes) {
    return {.accelerator = &accelerator, .bytes = bytes, .host = host, .is_on_device = false};
  }

  void bring_to_device();
  void bring_to_host(Caller& caller);
  /// Brings only those bytes up to date, if they are few; otherwise all.
  void bring_part_to_host(const char* begin, const char* end, Caller& caller);
  /// From now on this memory is its place on the host.
  void move_host_side_to(char* memory);

  void note_host_wrote() { is_on_device = false; }
  void note_device_wrote() { is_on_host = false; }
};

}  // namespace jitscope
