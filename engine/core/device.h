#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace jitscope {

struct Device {
  enum class Kind : uint8_t { cpu, cuda, ascend };

  Kind kind = Kind::cpu;
  uint8_t number = 0;

  /// "cpu", "cuda", "ascend:1". Throws UserError, saying what would be valid.
  static Device named(std::string_view name);
  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool is_cpu() const { return kind == Kind::cpu; }
  /// Below 1024, and 0 for the CPU. Sessions store it.
  [[nodiscard]] int code() const { return number << 2 | static_cast<int>(kind); }
  auto operator<=>(const Device&) const = default;
};

/// What has been asked of a device other than the CPU.
struct DeviceCounts {
  /// On the host's clock: copying to and from the device, once its earlier work has ended.
  int64_t transfer_ns = 0;
  /// On the host's clock: queueing kernels.
  int64_t launch_ns = 0;
  /// Between the device's own events.
  int64_t kernel_ns = 0;
  int64_t transfers = 0;
  int64_t transfer_bytes = 0;
  /// Kernels and library calls, those inside replays included.
  int64_t launches = 0;
  /// Launches of a whole recorded sequence.
  int64_t replays = 0;
  /// Array ops, graphs and calls that the host had to compute.
  int64_t host_fallbacks = 0;

  DeviceCounts& operator+=(const DeviceCounts& other);
  bool operator==(const DeviceCounts&) const = default;
};

}  // namespace jitscope
