#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>

namespace jitscope::storage {

/// A lock on some bytes of a file, which the system lifts when the process ends. Unlike SQLite's locks, it
/// stays when other code in the process closes that file. A forked child does not inherit it.
class ByteLock {
 public:
  enum class Kind : uint8_t { shared, exclusive };

  ByteLock() = default;
  /// It does not wait, and may fail.
  ByteLock(const std::filesystem::path& file, Kind kind, off_t first, off_t count = 1);
  ByteLock(ByteLock&& other) noexcept { *this = std::move(other); }
  ByteLock& operator=(ByteLock&& other) noexcept;
  ~ByteLock();

  [[nodiscard]] bool is_held() const { return descriptor_ >= 0; }
  /// It failed because another is in its way.
  [[nodiscard]] bool was_refused() const { return was_refused_; }
  /// The file stays open, since closing it would lift SQLite's locks on it too.
  void release() const;

 private:
  int descriptor_ = -1;
  pid_t owner_ = 0;
  bool was_refused_ = false;
};

}  // namespace jitscope::storage
