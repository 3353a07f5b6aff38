#pragma once

#include <mutex>

#include "engine/devices/interface/backend.h"

/// Keeps the code generators safe across fork and exit, neither of which waits long for them.
namespace jitscope {

/// A thread is inside the CPU's code generator while it lives. Several may be.
class CpuCompile {
 public:
  /// Throws Unsupported if the generator does not load.
  CpuCompile();
  CpuCompile(const CpuCompile&) = delete;
  CpuCompile& operator=(const CpuCompile&) = delete;
  ~CpuCompile();

  [[nodiscard]] Backend& backend() const { return *backend_; }
  /// For where the thread holds none of the generator's locks.
  static void let_a_fork_pass();

 private:
  Backend* backend_;
};

/// A thread is inside a vendor's libraries while it lives.
class DeviceCompile {
 public:
  /// Throws Unsupported once those libraries are being taken down.
  DeviceCompile();
  DeviceCompile(const DeviceCompile&) = delete;
  DeviceCompile& operator=(const DeviceCompile&) = delete;
  ~DeviceCompile();

  /// A driver compiles for one thread at a time.
  [[nodiscard]] static std::unique_lock<std::mutex> take_turn();
};

/// Call it before any compile can start on another thread.
void guard_compiles_against_fork();
/// Call it when the program has ended, so that it comes before the exit handlers of every library in use.
void guard_compiles_against_exit();

}  // namespace jitscope
