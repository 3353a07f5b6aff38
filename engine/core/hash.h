#pragma once

#include <cstdint>
#include <string_view>

namespace jitscope {

/// Gives the same value in every process and release, because sessions and profiles store it.
class Hash {
 public:
  constexpr Hash& add(uint64_t number) {
    state_ = (state_ ^ number) * 0x9E3779B97F4A7C15;
    state_ ^= state_ >> 29;
    return *this;
  }
  constexpr Hash& add(std::string_view bytes) {
    for (const char byte : bytes) add(static_cast<uint8_t>(byte));
    return add(bytes.size());
  }
  [[nodiscard]] constexpr uint64_t value() const { return state_; }

 private:
  uint64_t state_ = 0x6A09E667F3BCC908;
};

template <class... Parts>
constexpr uint64_t hash_of(const Parts&... parts) {
  Hash hash;
  (hash.add(parts), ...);
  return hash.value();
}

}  // namespace jitscope
