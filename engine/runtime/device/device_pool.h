#pragma once

#include <memory>
#include <new>
#include <set>
#include <string>
#include <utility>

#include "engine/devices/interface/driver.h"

namespace jitscope {

class OutOfDeviceMemory : public std::bad_alloc {
 public:
  explicit OutOfDeviceMemory(std::string message)
      : message_(std::make_shared<std::string>(std::move(message))) {}
  [[nodiscard]] const char* what() const noexcept override { return message_->c_str(); }

 private:
  std::shared_ptr<std::string> message_;
};

/// Keeps freed blocks of one device. A block may be reused while work on it is queued, since there is one
/// queue.
class DevicePool {
 public:
  /// Goes back to its pool when it ends.
  class Block {
   public:
    Block() = default;
    Block(Block&& other) noexcept { *this = std::move(other); }
    Block& operator=(Block&& other) noexcept;
    ~Block();

    [[nodiscard]] DeviceAddress address() const { return address_; }
    [[nodiscard]] size_t bytes() const { return bytes_; }

   private:
    friend class DevicePool;

    DevicePool* pool_ = nullptr;
    DeviceAddress address_ = 0;
    size_t bytes_ = 0;
  };

  explicit DevicePool(Driver& driver) : driver_(driver) {}

  /// The size of the block that holds so many: at most an eighth more, for a large one.
  static size_t size_class(size_t bytes);
  /// An empty one if the device has no memory left.
  Block allocate(size_t bytes);
  /// Gives every kept block back to the device, which must be idle.
  void trim();

 private:
  Driver& driver_;
  /// The lowest address goes first, so that a steady call gets the same blocks, and can be replayed.
  std::set<std::pair<size_t, DeviceAddress>> kept_;
};

using DeviceBlock = DevicePool::Block;

}  // namespace jitscope
