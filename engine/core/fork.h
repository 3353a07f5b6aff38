#pragma once

#include <cstdint>

namespace jitscope {

/// Whatever must act at a fork, in the order in which it prepares. That is also the order of their locks: a
/// thread that holds one may wait only for later ones. Afterwards they go on in the opposite order.
enum class ForkStage : uint8_t {
  compile_gate,  ///< It waits for kernels, between which a compile takes the queue's lock.
  compile_queue,
  settings,
  array_memory,
  frame_directory,
  source_locations,
  event_log,
  memory_pool,
  sqlite,
  // These take no lock, and only tidy up in the child.
  activities,
  ticker,
  compile_activity,
  thread_pool,
  devices,
  byte_locks,
  count,
};

struct ForkHandlers {
  void (*prepare)() = nullptr;
  void (*in_parent)() = nullptr;
  void (*in_child)() = nullptr;
};

/// Once for each stage, at its first use. It never waits.
void on_fork(ForkStage stage, ForkHandlers handlers);

}  // namespace jitscope
