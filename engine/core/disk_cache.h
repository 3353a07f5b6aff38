#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace jitscope {

/// Compiled code, by a digest of its source. Processes may share the folder, and nothing here ever fails:
/// what cannot be read or written is compiled again.
class DiskCache {
 public:
  /// Each first byte of a digest has a folder with a bound of its own, so that trimming looks at few files.
  static constexpr int64_t default_bytes_per_shelf = 512 << 10;

  explicit DiskCache(std::filesystem::path folder, int64_t bytes_per_shelf = default_bytes_per_shelf)
      : folder_(std::move(folder)), bytes_per_shelf_(bytes_per_shelf) {}
  /// Under JITSCOPE_CACHE_DIR, or else the XDG cache folder.
  static DiskCache of_this_user();

  /// `digest` is hexadecimal. Nothing if the file is missing or damaged, or another user could have written
  /// it.
  [[nodiscard]] std::optional<std::string> load(const std::string& digest) const;
  void store(const std::string& digest, std::string_view code) const;

 private:
  [[nodiscard]] std::filesystem::path shelf_of(const std::string& digest) const {
    return folder_ / digest.substr(0, 2);
  }
  void trim(const std::filesystem::path& shelf, const std::string& spared) const;

  /// Empty if there is none.
  std::filesystem::path folder_;
  int64_t bytes_per_shelf_;
};

}  // namespace jitscope
