#include "storage/sqlite/disk_room.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>

namespace jitscope::storage {
namespace {

constexpr int64_t most_left_free = 64 << 20;
constexpr int64_t share_left_free = 8;
constexpr int64_t reserve_pages = 16;
constexpr int64_t most_pages = 0x7FFF'FFFE;
constexpr int64_t usual_log_pages = 1000;

}  // namespace

void limit_growth(Database& session, const std::filesystem::path& folder, bool may_use_reserve) {
  const int64_t page_bytes = session.integer("PRAGMA page_size");
  const int64_t pages = session.integer("PRAGMA page_count");
  const int64_t withheld = may_use_reserve ? 0 : reserve_pages;
  int64_t room = most_pages;
  if (struct statvfs disk{}; statvfs(folder.c_str(), &disk) == 0 && disk.f_blocks > 0) {
    const auto bytes_in = [&](fsblkcnt_t blocks) { return static_cast<int64_t>(blocks * disk.f_frsize); };
    const int64_t left_free = std::min(most_left_free, bytes_in(disk.f_blocks) / share_left_free);
    // A page is in the log first, and then in the file.
    room = std::max<int64_t>(0, (bytes_in(disk.f_bavail) - left_free) / 2 / page_bytes) + reserve_pages -
           withheld;
  }
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    room = std::min(room, static_cast<int64_t>(limit.rlim_cur / page_bytes) - pages - withheld);
  }
  room = std::clamp<int64_t>(room, 0, most_pages - pages);
  session.execute(fmt::format("PRAGMA max_page_count = {}; PRAGMA wal_autocheckpoint = {}", pages + room,
                              std::clamp<int64_t>(room / 4, 1, usual_log_pages)));
}

}  // namespace jitscope::storage
