#pragma once

#include <array>

#include "engine/devices/interface/driver.h"

namespace jitscope {

/// Copies through two pieces of pinned memory, so that the host fills or empties one while the device is at
/// the other. Device addresses are multiples of 64.
class Staging {
 public:
  explicit Staging(Driver& driver) : driver_(driver) {}

  /// The source may change as soon as it returns.
  void upload(DeviceAddress to, const char* from, size_t bytes);
  /// It waits for all earlier work.
  void download(char* to, DeviceAddress from, size_t bytes);

  static constexpr size_t slot_bytes = 64 << 10;
  /// Only queues the copy.
  void download_to_slot(DeviceAddress from, size_t bytes);
  [[nodiscard]] const char* slot() const { return pieces_[0].memory + piece_bytes; }

 private:
  static constexpr size_t piece_bytes = size_t{4} << 20;

  struct Piece {
    char* memory = nullptr;
    Driver::Event last_use = nullptr;
  };

  void prepare();

  Driver& driver_;
  std::array<Piece, 2> pieces_;
  /// Uploads fill this piece from the front.
  size_t current_ = 0;
  size_t used_bytes_ = 0;
};

}  // namespace jitscope
