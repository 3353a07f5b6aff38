#include "storage/sqlite/byte_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <utility>

#include "engine/core/fork.h"
#include "storage/sqlite/descriptor_guard.h"

namespace jitscope::storage {
namespace {

/// Without a mutex, so that a fork never waits. A lock that is missed here only lasts until the child ends.
struct OpenFile {
  std::atomic<int> descriptor = -1;
  std::atomic<ino_t> inode = 0;
};
std::array<OpenFile, 16> open_files;

void close_in_child() {
  for (OpenFile& file : open_files) {
    const int descriptor = file.descriptor.exchange(-1);
    // The program may have closed it, and given its number to another file.
    struct stat status{};
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_ino == file.inode) close(descriptor);
  }
}

void keep_from_children(int descriptor) {
  [[maybe_unused]] static const bool is_guarded = [] {
    on_fork(ForkStage::byte_locks, {.in_child = close_in_child});
    return true;
  }();
  struct stat status{};
  fstat(descriptor, &status);
  for (OpenFile& file : open_files) {
    if (int vacant = -1; file.descriptor.compare_exchange_strong(vacant, descriptor)) {
      file.inode = status.st_ino;
      return;
    }
  }
}

bool set_lock(int descriptor, short type, off_t first, off_t count) {
  struct flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = count};
  return fcntl(descriptor, F_OFD_SETLK, &range) == 0;
}

}  // namespace

ByteLock::ByteLock(const std::filesystem::path& file, Kind kind, off_t first, off_t count)
    : owner_(getpid()) {
  const int descriptor = open(file.c_str(), (kind == Kind::shared ? O_RDONLY : O_RDWR) | O_CLOEXEC);
  if (descriptor < 0) return;
  if (!set_lock(descriptor, kind == Kind::shared ? F_RDLCK : F_WRLCK, first, count)) {
    was_refused_ = errno == EAGAIN || errno == EACCES;
    close(descriptor);
    return;
  }
  descriptor_ = DescriptorGuard::moved_up(descriptor);
  keep_from_children(descriptor_);
}

ByteLock& ByteLock::operator=(ByteLock&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(owner_, other.owner_);
  std::swap(was_refused_, other.was_refused_);
  return *this;
}

ByteLock::~ByteLock() {
  if (!is_held() || owner_ != getpid()) return;
  release();
  for (OpenFile& file : open_files) {
    int own = descriptor_;
    file.descriptor.compare_exchange_strong(own, -1);
  }
  close(descriptor_);
}

void ByteLock::release() const {
  if (is_held() && owner_ == getpid()) set_lock(descriptor_, F_UNLCK, 0, 0);
}

}  // namespace jitscope::storage
