#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/core/errors.h"

/// Numbers of seven bits a byte, the lowest first, as the session's packed columns hold them.
namespace jitscope::storage::varint {

inline constexpr unsigned payload_bits = 7;
inline constexpr uint8_t more_follows = 0x80;

[[noreturn]] inline void report_damage(const char* what) {
  throw UserError(std::string("the session is damaged: ") + what);
}

inline void put(std::string& bytes, uint64_t number) {
  for (; number >= more_follows; number >>= payload_bits) bytes += static_cast<char>(number | more_follows);
  bytes += static_cast<char>(number);
}

inline uint64_t take(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += payload_bits) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte} % more_follows << shift;
    if (byte < more_follows) return number;
  }
  report_damage("packed data ends in the middle of a number");
}

/// For a number near `base`, on either side. Overflow wraps.
inline void put_near(std::string& bytes, int64_t number, int64_t base = 0) {
  const uint64_t gap = static_cast<uint64_t>(number) - static_cast<uint64_t>(base);
  put(bytes, (gap << 1) ^ (0 - (gap >> 63)));
}

inline int64_t take_near(std::string_view& bytes, int64_t base = 0) {
  const uint64_t folded = take(bytes);
  return static_cast<int64_t>(static_cast<uint64_t>(base) + ((folded >> 1) ^ (0 - (folded & 1))));
}

}  // namespace jitscope::storage::varint
