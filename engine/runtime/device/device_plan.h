#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/devices/interface/driver.h"
#include "engine/devices/interface/target.h"

namespace jitscope {

class Accelerator;

/// A schedule that a device has compiled, with what each of its steps needs on either side.
class DevicePlan {
 public:
  struct Action {
    enum class Kind : uint8_t { scalar, test, reserve, launch, on_host };

    Kind kind = Kind::scalar;
    uint32_t task = 0;
    /// Null for a kernel, and for the kinds that keep books.
    const Statement* statement = nullptr;
    const Test* test = nullptr;
    /// The scalars that must be on the host.
    std::vector<BufferId> numbers;
    /// The rest of what it touches, and what it writes of that.
    std::vector<BufferId> arrays;
    std::vector<BufferId> written;
    /// Temporaries whose memory is free after it.
    std::vector<BufferId> last_uses;
    /// Whether it reads on the host something that queued work may write.
    bool waits = false;
  };

  /// The schedule must outlive it. Throws Unsupported if the device cannot compile it.
  DevicePlan(const Schedule& schedule, Target target);
  DevicePlan(const DevicePlan&) = delete;
  DevicePlan& operator=(const DevicePlan&) = delete;
  ~DevicePlan();

  [[nodiscard]] size_t code_bytes() const { return program_->code_bytes(); }
  [[nodiscard]] std::string source_of(size_t kernel) const { return program_->source_of(kernel); }

 private:
  friend class DeviceRun;

  const Schedule& schedule_;
  Device device_;
  bool replays_;
  std::unique_ptr<DeviceProgram> program_;
  std::vector<std::vector<Action>> blocks_;
  /// Set by its first run.
  mutable Accelerator* accelerator_ = nullptr;
};

}  // namespace jitscope
