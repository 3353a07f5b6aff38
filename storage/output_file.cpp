#include "storage/output_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "engine/core/errors.h"
#include "storage/session_file.h"

namespace jitscope::storage {

namespace fs = std::filesystem;

OutputFile::OutputFile(fs::path path, bool overwrite) : path_(std::move(path)) {
  if (path_.empty()) throw UserError("the output needs a file name");
  std::error_code ignored;
  if (fs::is_regular_file(path_, ignored)) {
    if (fs::file_size(path_, ignored) > 0 && is_sqlite_file(path_)) {
      throw UserError(path_.string() + " is a session, so it is not overwritten; choose another name");
    }
    if (fs::file_size(path_, ignored) > 0 && !overwrite) {
      throw UserError(path_.string() + " exists already; choose another name, or overwrite it with --force");
    }
    if (fs::is_symlink(path_, ignored)) path_ = fs::canonical(path_);
  } else if (fs::exists(path_, ignored)) {
    stream_ = std::fopen(path_.c_str(), "we");
    if (stream_ == nullptr) fail();
    return;
  }
  draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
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

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (std::fflush(stream_) != 0) fail();
  if (draft_.empty()) return;
  if (fsync(fileno(stream_)) != 0 || std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  draft_.clear();
}

}  // namespace jitscope::storage
