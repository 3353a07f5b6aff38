#include "engine/core/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "engine/core/hash.h"

namespace jitscope {
namespace {

namespace fs = std::filesystem;

constexpr int64_t largest_file_bytes = 64 << 20;
/// What a small file takes on most disks.
constexpr int64_t block_bytes = 4096;

/// A file is this checksum, and then the code.
uint64_t checksum_of(std::string_view digest, std::string_view code) { return hash_of(digest, code); }

bool is_private(const struct stat& facts) {
  return facts.st_uid == geteuid() && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool make_private_folder(const fs::path& folder) {
  struct stat facts{};
  mkdir(folder.c_str(), S_IRWXU);
  return stat(folder.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode) && is_private(facts);
}

struct OpenFile {
  explicit OpenFile(int opened) : descriptor(opened) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }

  int descriptor;
};

fs::path folder_from(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace

DiskCache DiskCache::of_this_user() {
  fs::path root = folder_from("JITSCOPE_CACHE_DIR");
  if (root.empty() && folder_from("XDG_CACHE_HOME").is_absolute()) {
    root = folder_from("XDG_CACHE_HOME") / "jitscope";
  }
  if (root.empty() && folder_from("HOME").is_absolute()) root = folder_from("HOME") / ".cache" / "jitscope";
  std::error_code has_no_folder;
  // The program may change its folder.
  return DiskCache(root.empty() ? root : fs::absolute(root / "kernels", has_no_folder));
}

std::optional<std::string> DiskCache::load(const std::string& digest) const {
  if (folder_.empty()) return std::nullopt;
  const OpenFile file(
      open((shelf_of(digest) / digest).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat facts{};
  uint64_t checksum = 0;
  if (file.descriptor < 0 || fstat(file.descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) ||
      !is_private(facts) || std::cmp_less(facts.st_size, sizeof checksum) ||
      facts.st_size > largest_file_bytes) {
    return std::nullopt;
  }
  std::string contents(facts.st_size, '\0');
  if (read(file.descriptor, contents.data(), contents.size()) != facts.st_size) return std::nullopt;
  std::memcpy(&checksum, contents.data(), sizeof checksum);
  contents.erase(0, sizeof checksum);
  if (checksum != checksum_of(digest, contents)) return std::nullopt;
  // Its date is that of its last use.
  futimens(file.descriptor, nullptr);
  return contents;
}

void DiskCache::store(const std::string& digest, std::string_view code) const {
  if (folder_.empty() || std::ssize(code) >= largest_file_bytes) return;
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  const fs::path shelf = shelf_of(digest);
  if (!make_private_folder(folder_) || !make_private_folder(shelf)) return;
  const uint64_t checksum = checksum_of(digest, code);
  const std::string contents =
      std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum).append(code);
  std::string draft = shelf / "draft-XXXXXX";
  const OpenFile file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.descriptor < 0) return;
  // A reader sees the old file or the new one. After a power cut, the checksum tells.
  if (write(file.descriptor, contents.data(), contents.size()) != std::ssize(contents) ||
      rename(draft.c_str(), (shelf / digest).c_str()) != 0) {
    unlink(draft.c_str());
  }
  trim(shelf, digest);
}

void DiskCache::trim(const fs::path& shelf, const std::string& spared) const {
  struct Held {
    std::pair<int64_t, int64_t> used;
    int64_t bytes;
    fs::path path;
  };
  std::vector<Held> others;
  int64_t total = 0;
  std::error_code error;
  for (fs::directory_iterator next(shelf, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    struct stat facts{};
    if (lstat(next->path().c_str(), &facts) != 0) continue;
    const int64_t bytes = (facts.st_size + block_bytes - 1) / block_bytes * block_bytes;
    total += bytes;
    if (next->path().filename() != spared) {
      others.push_back({{facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec}, bytes, next->path()});
    }
  }
  std::ranges::sort(others, std::greater(), &Held::used);
  for (; total > bytes_per_shelf_ && !others.empty(); others.pop_back()) {
    unlink(others.back().path.c_str());
    total -= others.back().bytes;
  }
}

}  // namespace jitscope
