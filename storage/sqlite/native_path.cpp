#include "storage/sqlite/native_path.h"

#include <iconv.h>
#include <langinfo.h>

#include <array>
#include <charconv>
#include <cstdint>

namespace jitscope::storage {
namespace {

/// As it is, if the locale lacks one of its letters.
std::string in_the_locale(std::string utf8) {
  iconv_t converter = iconv_open(nl_langinfo(CODESET), "UTF-8");
  if (reinterpret_cast<intptr_t>(converter) == -1) return utf8;
  std::string text(2 * utf8.size(), '\0');
  std::array<char*, 2> places{utf8.data(), text.data()};
  std::array<size_t, 2> left{utf8.size(), text.size()};
  iconv(converter, places.data(), left.data(), &places[1], &left[1]);
  iconv_close(converter);
  return left[0] > 0 ? utf8 : text.substr(0, text.size() - left[1]);
}

}  // namespace

std::filesystem::path native_path(const std::string& name) {
  if (std::error_code ignored; std::filesystem::exists(name, ignored)) return name;
  constexpr std::string_view escape = "\\udc";
  constexpr size_t length = escape.size() + 2;
  std::string path = in_the_locale(name);
  for (size_t at = 0; (at = path.find(escape, at)) != std::string::npos && at + length <= path.size(); ++at) {
    uint8_t byte = 0;
    const char* end = path.data() + at + length;
    if (std::from_chars(end - 2, end, byte, 16).ptr == end) {
      path.replace(at, length, 1, static_cast<char>(byte));
    }
  }
  return path;
}

}  // namespace jitscope::storage
