#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace jitscope {

/// Copies this process's memory through the kernel, so that an address that is stale or made up only fails.
bool copy_own_memory(uintptr_t address, void* copy, size_t bytes);

/// Reads memory that other threads may be changing or freeing. It keeps what it has copied, so that what was
/// read once can be read again at nearly one instant, with one system call.
class MemorySnapshot {
 public:
  /// Copies the pages that were used since the last time, in the order of their first use, and forgets the
  /// others. Of each it copies only the part that was ever used, since a read takes the cache line from its
  /// writer.
  void retake();

  bool copy(uintptr_t address, void* copy, size_t bytes);
  template <class T>
  std::optional<T> read(uintptr_t address) {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    return copy(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }
  /// 0 if it cannot be read.
  uintptr_t pointer_at(uintptr_t address) { return read<uintptr_t>(address).value_or(0); }
  /// Up to its first null byte, or as much as can be read.
  std::string text_at(uintptr_t address);

 private:
  static constexpr size_t page_bytes = 4096;
  static constexpr size_t most_pages = 256;

  struct Range {
    size_t begin = page_bytes;
    size_t end = 0;

    [[nodiscard]] bool covers(Range other) const { return begin <= other.begin && other.end <= end; }
  };

  struct Page {
    uintptr_t address = 0;
    Range copied;
    Range used;
    std::unique_ptr<std::array<char, page_bytes>> bytes = std::make_unique<std::array<char, page_bytes>>();
  };

  Page& page_at(uintptr_t address);
  /// Null if it cannot be read. Otherwise it is the start of the page's copy.
  const char* copy_of(uintptr_t address, Range range);

  /// The first `used_` have been used, and the first `valid_` are in use or were. The rest are spare.
  std::vector<Page> pages_;
  size_t used_ = 0;
  size_t valid_ = 0;
  size_t latest_ = 0;
};

}  // namespace jitscope
