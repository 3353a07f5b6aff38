#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace jitscope {

enum class Precision : uint8_t { keep, float32, float16 };

inline constexpr std::array<std::string_view, 3> precision_names{"keep", "float32", "float16"};

constexpr std::string_view name_of(Precision precision) {
  return precision_names[static_cast<size_t>(precision)];
}

}  // namespace jitscope
