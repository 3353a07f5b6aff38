#include "engine/python/routines/true_positions.h"

#include <array>
#include <bit>
#include <cstring>

namespace jitscope::python {
namespace {

constexpr int64_t stretch = 64;

/// A bit for each item of a stretch. Any byte but 0 is true.
uint64_t true_bits(const char* mask) {
  constexpr uint64_t low_bits = 0x7f7f'7f7f'7f7f'7f7f;
  // This product brings the top bit of each byte into the top byte.
  constexpr uint64_t gathers = 0x0002'0408'1020'4081;
  std::array<uint64_t, stretch / 8> words{};
  std::memcpy(words.data(), mask, stretch);
  uint64_t any = 0;
  for (const uint64_t word : words) any |= word;
  if (any == 0) return 0;
  uint64_t bits = 0;
  for (const uint64_t word : words) {
    const uint64_t top_bits = (((word & low_bits) + low_bits) | word) & ~low_bits;
    bits = bits >> 8 | (top_bits * gathers) >> 56 << 56;
  }
  return bits;
}

class TruePositions final : public Routine {
 public:
  TruePositions() : Routine("positions of a mask", Effect::none) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    const char* const mask = call.data(0);
    const int64_t items = call.count(0);
    const auto step = call.item<int64_t>(1);
    int64_t* const found = &call.item<int64_t>(2);
    // Another thread may have changed the mask since it was counted.
    const int64_t room = call.count(2);
    int64_t count = 0;
    int64_t next = 0;
    for (; next + stretch <= items && count < room; next += stretch) {
      for (uint64_t bits = true_bits(mask + next); bits != 0 && count < room; bits &= bits - 1) {
        found[count++] = (next + std::countr_zero(bits)) * step;
      }
    }
    for (; next < items && count < room; ++next) {
      if (mask[next] != 0) found[count++] = next * step;
    }
    for (; count < room; ++count) found[count] = 0;
    return true;
  }

  [[nodiscard]] double estimated_ns(const RoutineCall& call) const override {
    return static_cast<double>(call.count(0)) / 16 + static_cast<double>(call.count(2));
  }
  [[nodiscard]] bool needs_interpreter() const override { return false; }
};

}  // namespace

std::shared_ptr<const Routine> true_positions() { return std::make_shared<TruePositions>(); }

}  // namespace jitscope::python
