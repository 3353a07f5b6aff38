#pragma once

#include <string>
#include <string_view>

/// For keywords. The C library's functions follow the locale, and in Turkish, I is not the capital of i.
namespace jitscope {

/// In lower case, without the blanks around it.
inline std::string folded(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return "";
  std::string result(text.substr(first, text.find_last_not_of(" \t") + 1 - first));
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

inline std::string in_capitals(std::string text) {
  for (char& letter : text) {
    if (letter >= 'a' && letter <= 'z') letter -= 'a' - 'A';
  }
  return text;
}

}  // namespace jitscope
