#pragma once

#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace jitscope::storage {

/// A file that appears whole or not at all. Failures throw UserError.
class OutputFile {
 public:
  /// A file with contents is replaced only with `overwrite`, and a session never.
  OutputFile(std::filesystem::path path, bool overwrite);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  /// Without this, nothing is left behind.
  void commit();

 private:
  [[noreturn]] void fail() const;
  void check_replaceable() const;

  std::filesystem::path path_;
  bool overwrite_;
  /// Empty for a pipe or a terminal, which is written directly.
  std::string draft_;
  std::FILE* stream_ = nullptr;
};

}  // namespace jitscope::storage
