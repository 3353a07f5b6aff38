#include "storage/export/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>
#include <utility>

#include "engine/core/errors.h"
#include "storage/format/session_file.h"

namespace jitscope::storage {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path, bool overwrite) : path_(std::move(path)), overwrite_(overwrite) {
  if (path_.empty()) throw UserError("the output needs a file name");
  if (path_ == "-") {
    stream_ = fdopen(dup(STDOUT_FILENO), "w");
    if (stream_ == nullptr) fail();
    return;
  }
  check_replaceable();
  std::error_code ignored;
  if (fs::is_regular_file(path_, ignored)) {
    if (fs::is_symlink(path_, ignored)) path_ = fs::canonical(path_);
  } else if (fs::exists(path_, ignored)) {
    stream_ = std::fopen(path_.c_str(), "we");
    if (stream_ == nullptr) fail();
    return;
  }
  // Its own name may leave no room for a suffix, and a killed process may have had the same number.
  draft_ = path_.parent_path() / fmt::format(".jitscope-{:08x}.part", std::random_device()());
  stream_ = std::fopen(draft_.c_str(), "wxe");
  if (stream_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::fail() const {
  throw UserError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

void OutputFile::check_replaceable() const {
  std::error_code ignored;
  if (!fs::is_regular_file(path_, ignored) || fs::file_size(path_, ignored) == 0) return;
  if (is_sqlite_file(path_)) {
    throw UserError(path_.string() + " is a session, so it is not overwritten; choose another name");
  }
  if (!overwrite_) {
    throw UserError(path_.string() + " exists already; choose another name, or overwrite it with --force");
  }
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (std::fflush(stream_) != 0) fail();
  if (draft_.empty()) return;
  if (fsync(fileno(stream_)) != 0) fail();
  // Another program may have written the file meanwhile.
  if (renameat2(AT_FDCWD, draft_.c_str(), AT_FDCWD, path_.c_str(), RENAME_NOREPLACE) != 0) {
    check_replaceable();
    if (std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  }
  draft_.clear();
}

}  // namespace jitscope::storage
