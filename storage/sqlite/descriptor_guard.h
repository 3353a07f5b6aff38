#pragma once

#include <sys/types.h>

namespace jitscope::storage {

/// A daemon closes every descriptor and opens files of its own, which SQLite would then write into. So the
/// session's descriptors get numbers that are not used again soon, and a sentinel among them tells if they
/// went.
class DescriptorGuard {
 public:
  /// While it lasts, what SQLite opens on this thread gets a high number.
  struct Opening {
    Opening();
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;
    ~Opening();
  };

  DescriptorGuard();
  DescriptorGuard(const DescriptorGuard&) = delete;
  DescriptorGuard& operator=(const DescriptorGuard&) = delete;
  ~DescriptorGuard();

  [[nodiscard]] bool were_closed() const;
  /// Gives it such a number, if there is one.
  static int moved_up(int descriptor);
  /// The kernel takes 10 to 30 ms to make room for such numbers, unless the process has only one thread.
  static void make_room();

 private:
  int sentinel_ = -1;
  ino_t inode_ = 0;
};

}  // namespace jitscope::storage
