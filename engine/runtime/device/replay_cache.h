#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/devices/interface/driver.h"

namespace jitscope {

/// The replays of one device. A sequence of tasks is recorded the second time that it comes with the same
/// addresses, sizes and numbers, so nothing in a replay is ever patched.
class ReplayCache {
 public:
  /// A replay holds some of the device's scarce resources; on Ascend, a stream.
  static constexpr size_t most_replays = 256;

  struct Key {
    const DeviceProgram* program = nullptr;
    std::vector<uint64_t> words;

    [[nodiscard]] uint64_t hash() const;
    bool operator==(const Key&) const = default;
  };

  explicit ReplayCache(Driver& driver) : driver_(driver) {}

  /// Calls `record` if that is due. Null if the tasks must be launched one by one.
  template <class Record>
  Replay* find(const Key& key, const Record& record) {
    const uint64_t hash = key.hash();
    ++lookups_;
    auto found = entries_.find(hash);
    if (found == entries_.end()) {
      if (seen_[hash % seen_.size()] != hash || !make_room()) return nullptr;
      found = entries_.emplace(hash, Entry{key, record()}).first;
    }
    found->second.last_used = lookups_;
    return found->second.key == key ? found->second.replay.get() : nullptr;
  }
  /// The device has taken each of the tasks.
  void note_launched(const Key& key);
  /// Null for those of every program.
  void forget(const DeviceProgram* program);

 private:
  struct Entry {
    Key key;
    /// Null if the device could not record it.
    std::unique_ptr<Replay> replay;
    uint64_t last_used = 0;
  };

  bool make_room();

  Driver& driver_;
  std::unordered_map<uint64_t, Entry> entries_;
  std::array<uint64_t, 1024> seen_{};
  uint64_t lookups_ = 0;
};

}  // namespace jitscope
