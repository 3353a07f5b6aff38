#include "storage/sqlite/descriptor_guard.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace jitscope::storage {
namespace {

using Open = int (*)(const char*, int, int);

/// Under the usual limit, and that of select().
constexpr rlim_t highest = 1024;
constexpr rlim_t places = 64;

Open plain_open = nullptr;
thread_local bool is_opening = false;

int open_for_sqlite(const char* path, int flags, int mode) {
  const int descriptor = plain_open(path, flags, mode);
  return is_opening ? DescriptorGuard::moved_up(descriptor) : descriptor;
}

void intercept_opening() {
  [[maybe_unused]] static const bool is_intercepted = [] {
    sqlite3_vfs* system = sqlite3_vfs_find("unix");
    plain_open = system == nullptr ? nullptr : reinterpret_cast<Open>(system->xGetSystemCall(system, "open"));
    return plain_open != nullptr &&
           system->xSetSystemCall(system, "open", reinterpret_cast<sqlite3_syscall_ptr>(open_for_sqlite)) ==
               SQLITE_OK;
  }();
}

ino_t inode_behind(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

}  // namespace

int DescriptorGuard::moved_up(int descriptor) {
  rlimit limit{};
  if (descriptor < 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < 2 * places) {
    return descriptor;
  }
  const int high =
      fcntl(descriptor, F_DUPFD_CLOEXEC, static_cast<int>(std::min(limit.rlim_cur, highest) - places));
  if (high < 0) return descriptor;
  close(descriptor);
  return high;
}

void DescriptorGuard::make_room() { close(moved_up(memfd_create("jitscope", MFD_CLOEXEC))); }

DescriptorGuard::Opening::Opening() { is_opening = true; }

DescriptorGuard::Opening::~Opening() { is_opening = false; }

DescriptorGuard::DescriptorGuard()
    : sentinel_(moved_up(memfd_create("jitscope", MFD_CLOEXEC))), inode_(inode_behind(sentinel_)) {
  intercept_opening();
}

DescriptorGuard::~DescriptorGuard() {
  if (sentinel_ >= 0 && !were_closed()) close(sentinel_);
}

bool DescriptorGuard::were_closed() const { return inode_behind(sentinel_) != inode_; }

}  // namespace jitscope::storage
