#include "storage/sqlite/vantage.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace jitscope::storage {
namespace {

constexpr std::array<std::string_view, 3> file_system_names{"local", "network", "other"};

/// The usual ones, which spares reading the list of mounts. Btrfs's device numbers are not even in it.
bool is_known_as_local(const std::filesystem::path& file) {
  constexpr uint32_t zfs = 0x2FC1'2FC1;
  constexpr uint32_t bcachefs = 0xCA45'1A4E;
  constexpr auto magics =
      std::to_array<uint32_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
                               F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, zfs, bcachefs});
  struct statfs status{};
  return statfs(file.c_str(), &status) == 0 &&
         std::ranges::count(magics, static_cast<uint32_t>(status.f_type)) != 0;
}

FileSystem file_system_of(const std::string& device) {
  std::ifstream mounts("/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string field;
    if (!(fields >> field >> field >> field) || field != device) continue;
    while (field != "-" && fields >> field) {
    }
    std::string type;
    std::string options;
    if (fields >> type >> field >> options) return classify_mount(type, options);
  }
  return FileSystem::other;
}

}  // namespace

FileSystem classify_mount(std::string_view type, std::string_view options) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::count(types, type) != 0;
  };
  const auto has = [all = fmt::format(",{},", options)](std::string_view option) {
    return all.find(fmt::format(",{},", option)) != std::string::npos;
  };
  if (is_one_of(
          {"vfat", "exfat", "ntfs", "ntfs3", "fuseblk", "hfsplus", "jfs", "nilfs2", "ramfs", "reiserfs"})) {
    return FileSystem::local;
  }
  const bool locks_everywhere =
      (is_one_of({"nfs", "nfs4"}) && !has("nolock") && !has("local_lock=all") && !has("local_lock=posix")) ||
      (is_one_of({"cifs", "smb3"}) && !has("nobrl")) || (type == "lustre" && has("flock")) ||
      is_one_of({"ceph", "gpfs"});
  return locks_everywhere ? FileSystem::network : FileSystem::other;
}

Vantage Vantage::on(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return {};
  const std::string device = fmt::format("{}:{}", major(status.st_dev), minor(status.st_dev));
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return {.mount = boot.empty() ? "" : fmt::format("{}/{}", boot, device),
          .file_system = is_known_as_local(file) ? FileSystem::local : file_system_of(device)};
}

std::optional<Vantage> Vantage::parse(const std::string& text) {
  std::string kind;
  std::string index;
  Vantage vantage;
  std::istringstream(text) >> kind >> index >> vantage.mount;
  const auto* name = std::ranges::find(file_system_names, kind);
  if (name == file_system_names.end()) return std::nullopt;
  vantage.file_system = static_cast<FileSystem>(name - file_system_names.begin());
  vantage.maps_index = index == "mapped";
  return vantage;
}

std::string Vantage::text() const {
  return fmt::format("{} {} {}", file_system_names.at(static_cast<size_t>(file_system)),
                     maps_index ? "mapped" : "private", mount);
}

bool Vantage::shares_memory_with(const Vantage& other) const {
  // Only one kernel at a time has a local disk, whatever boot id a container shows.
  const bool are_local = file_system == FileSystem::local && other.file_system == FileSystem::local;
  return maps_index && other.maps_index && (are_local || (!mount.empty() && mount == other.mount));
}

bool Vantage::shares_locks_with(const Vantage& other) const {
  return (file_system != FileSystem::other && other.file_system != FileSystem::other) ||
         (!mount.empty() && mount == other.mount);
}

}  // namespace jitscope::storage
