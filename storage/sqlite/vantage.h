#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace jitscope::storage {

enum class FileSystem : uint8_t {
  local,
  network,  ///< Its locks reach every host.
  other,    ///< Its locks may stay on the host that takes them.
};

/// By its type and its options in /proc/self/mountinfo.
FileSystem classify_mount(std::string_view type, std::string_view options);

/// From where a process reaches a file. Two of these say whether the processes share its locks and memory.
struct Vantage {
  static Vantage on(const std::filesystem::path& file);
  /// Empty unless `text` made it.
  static std::optional<Vantage> parse(const std::string& text);
  [[nodiscard]] std::string text() const;

  /// SQLite's WAL mode needs that.
  [[nodiscard]] bool shares_memory_with(const Vantage& other) const;
  [[nodiscard]] bool shares_locks_with(const Vantage& other) const;

  /// The kernel's boot id and the file system's device number. Empty if either is unknown.
  std::string mount;
  FileSystem file_system = FileSystem::other;
  /// False if the process keeps the log's index to itself.
  bool maps_index = true;
};

}  // namespace jitscope::storage
