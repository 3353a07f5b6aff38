#pragma once

#include <cstdint>
#include <optional>

#include "engine/core/memory_snapshot.h"

/// CPython's threads and frames as they lie in memory, for a reader that does not hold the interpreter lock.
/// What it reads of a running thread may be torn.
namespace jitscope::python {

struct RawThread {
  uintptr_t next = 0;
  /// As `gettid` and `pthread_self` give them.
  uint32_t id = 0;
  uint64_t handle = 0;
  bool holds_the_lock = false;
  /// The innermost, or 0.
  uintptr_t frame = 0;
};

struct RawFrame {
  uintptr_t address = 0;
  /// 0 for a frame that only marks a call from C, and for some that have just ended.
  uintptr_t code = 0;
  uintptr_t instruction = 0;
  uintptr_t previous = 0;
  bool is_generator = false;

  bool operator==(const RawFrame&) const = default;
};

/// `address` is that of a PyThreadState.
std::optional<RawThread> read_thread(MemorySnapshot& memory, uintptr_t address);
std::optional<RawFrame> read_frame(MemorySnapshot& memory, uintptr_t address);
/// The object in a frame's locals, or in the value stack that follows them; 0 if there is none.
uintptr_t read_slot(MemorySnapshot& memory, const RawFrame& frame, int slot);
/// Where CPython puts the next frame, unless this is a generator's or the last that has room.
uintptr_t address_after(const RawFrame& frame, int slots);
/// Whether the frame is at that instruction at this very moment.
bool is_still_running(const RawFrame& frame);

/// The calling thread's own frames hold still, so they are read in place. 0 if it has none.
uintptr_t own_innermost_frame();
RawFrame own_frame_at(uintptr_t address);

}  // namespace jitscope::python
