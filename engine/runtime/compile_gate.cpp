#include "engine/runtime/compile_gate.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "engine/core/errors.h"
#include "engine/core/fork.h"
#include "engine/devices/cpu/cpu.h"
#include "engine/reasons/why.h"

namespace jitscope {
namespace {

/// Several times what the largest ordinary kernel takes.
constexpr std::chrono::milliseconds longest_wait_of_a_fork{100};

struct Gate {
  /// Also held while the generator loads: no child can use a dynamic loader that was halfway through that.
  std::mutex mutex;
  std::condition_variable changed;
  Backend* backend = nullptr;
  int threads_inside = 0;
  int forks_waiting = 0;
  /// A fork has caught a thread inside the generator, whose locks may now be held for ever.
  bool needs_fresh_copy = false;

  /// A fork must not wait for these: by then it may hold a vendor's own lock, which the compile needs. The
  /// child has lost the device anyway.
  std::mutex device_turn;
  std::atomic<int> threads_in_devices = 0;
  std::atomic<bool> are_devices_closed = false;
};

/// Never destroyed: a compile may outlast the process's statics.
Gate* shared_gate = nullptr;

void before_fork() {
  Gate& gate = *shared_gate;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_of_a_fork;
  std::unique_lock lock(gate.mutex);
  ++gate.forks_waiting;
  gate.changed.wait_until(lock, deadline, [&] { return gate.threads_inside == 0; });
  --gate.forks_waiting;
  static_cast<void>(lock.release());
}

void in_parent() {
  shared_gate->mutex.unlock();
  shared_gate->changed.notify_all();
}

void in_child() {
  const Gate& inherited = *std::exchange(shared_gate, new Gate);
  const bool is_caught = inherited.threads_inside > 0;
  if (is_caught) inherited.backend->abandon();
  shared_gate->backend = is_caught ? nullptr : inherited.backend;
  shared_gate->needs_fresh_copy = is_caught || inherited.needs_fresh_copy;
}

Gate& the_gate() {
  guard_compiles_against_fork();
  return *shared_gate;
}

}  // namespace

CpuCompile::CpuCompile() {
  Gate& gate = the_gate();
  std::unique_lock lock(gate.mutex);
  gate.changed.wait(lock, [&] { return gate.forks_waiting == 0; });
  if (gate.backend == nullptr) gate.backend = &load_cpu_backend(gate.needs_fresh_copy);
  backend_ = gate.backend;
  ++gate.threads_inside;
}

CpuCompile::~CpuCompile() {
  const std::scoped_lock lock(shared_gate->mutex);
  --shared_gate->threads_inside;
  shared_gate->changed.notify_all();
}

void CpuCompile::let_a_fork_pass() {
  Gate& gate = the_gate();
  std::unique_lock lock(gate.mutex);
  --gate.threads_inside;
  gate.changed.notify_all();
  gate.changed.wait(lock, [&] { return gate.forks_waiting == 0; });
  ++gate.threads_inside;
}

DeviceCompile::DeviceCompile() {
  Gate& gate = the_gate();
  ++gate.threads_in_devices;
  if (!gate.are_devices_closed) return;
  --gate.threads_in_devices;
  throw Unsupported(Why::process_exiting);
}

DeviceCompile::~DeviceCompile() { --shared_gate->threads_in_devices; }

std::unique_lock<std::mutex> DeviceCompile::take_turn() { return std::unique_lock(the_gate().device_turn); }

void guard_compiles_against_fork() {
  [[maybe_unused]] static const bool is_guarded = [] {
    shared_gate = new Gate;
    on_fork(ForkStage::compile_gate, {before_fork, in_parent, in_child});
    return true;
  }();
}

void guard_compiles_against_exit() {
  // LLVM's statics are never destroyed, so it may work to the last. A vendor's would go under its feet.
  on_exit(
      [](int status, void* /*argument*/) {
        Gate& gate = the_gate();
        gate.are_devices_closed = true;
        if (gate.threads_in_devices == 0) return;
        std::fflush(nullptr);
        _exit(status);
      },
      nullptr);
}

}  // namespace jitscope
