#include "storage/sqlite/private_copy.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <vector>

#include "storage/sqlite/lock_bytes.h"

namespace jitscope::storage {
namespace {

namespace fs = std::filesystem;

constexpr int most_copies = 20;
constexpr size_t block_bytes = 64 << 10;
constexpr size_t file_header_bytes = 100;
/// It holds the numbers that are drawn anew whenever a log or a journal starts over.
constexpr size_t log_header_bytes = 32;
constexpr std::array log_suffixes{"-wal", "-journal"};

[[noreturn]] void fail(const fs::path& file) {
  throw UserError(fmt::format("cannot copy {} into the folder for temporary files ($TMPDIR) to read it: {}",
                              file.string(), std::strerror(errno)));
}

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& for_file) {
    std::error_code ignored;
    std::string name = fs::temp_directory_path(ignored) / "jitscope-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail(for_file);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Each file is opened anew, which is when a network file system checks its cache.
std::vector<std::string> headers_of(const fs::path& file) {
  std::vector<std::string> headers{Database(file, Database::Mode::immutable).read_raw(0, file_header_bytes)};
  for (const char* suffix : log_suffixes) {
    std::string& header = headers.emplace_back(log_header_bytes, '\0');
    std::ifstream(file.string() + suffix, std::ios::binary).read(header.data(), std::ssize(header));
  }
  return headers;
}

/// Until a log starts over, it holds every page that changes in the file. So the file is copied first.
void copy_files(const fs::path& file, const fs::path& copy) {
  Database original(file, Database::Mode::immutable);
  std::ofstream pages(copy, std::ios::binary);
  for (int64_t offset = 0; pages; offset += block_bytes) {
    const std::string block = original.read_raw(offset, block_bytes);
    pages << block;
    if (block.size() < block_bytes) break;
  }
  if (!pages.flush()) fail(file);
  std::vector<char> block(block_bytes);
  for (const char* suffix : log_suffixes) {
    unlink((copy.string() + suffix).c_str());
    std::ifstream log(file.string() + suffix, std::ios::binary);
    if (!log && errno == ENOENT) continue;
    if (!log) fail(file.string() + suffix);
    std::ofstream frames(copy.string() + suffix, std::ios::binary);
    while (log.read(block.data(), std::ssize(block)).gcount() > 0) frames.write(block.data(), log.gcount());
    if (log.bad() || !frames.flush()) fail(file.string() + suffix);
  }
}

}  // namespace

Database private_copy_of(const fs::path& file) {
  const TemporaryFolder folder(file);
  const fs::path copy = folder.path() / "copy";
  // Where locks reach the writer, this holds back its checkpoints as any reader does, so a long copy ends.
  ByteLock reader;
  for (int attempt = 0; attempt < most_copies; ++attempt) {
    if (!reader.is_held()) reader = {file.string() + "-shm", ByteLock::Kind::shared, lock_bytes::file_reader};
    const std::vector<std::string> before = headers_of(file);
    copy_files(file, copy);
    if (headers_of(file) != before) continue;
    Database database(copy, Database::Mode::exclusive, file);
    try {
      // The first read takes in the log, after which the files need no names.
      database.integer("PRAGMA schema_version");
    } catch (const DatabaseError& error) {
      // The next read meets it again.
      if (!error.is_damage()) throw;
    }
    return database;
  }
  throw UserError(
      file.string() +
      " changes faster than it can be copied; read it on the host that records it, or once that ends");
}

}  // namespace jitscope::storage
