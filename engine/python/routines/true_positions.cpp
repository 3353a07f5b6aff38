#include "engine/python/routines/true_positions.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace jitscope::python {
namespace {

class TruePositions final : public Routine {
 public:
  TruePositions() : Routine("positions of a mask", Effect::none) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    constexpr int64_t stretch = 32;
    const char* const mask = call.data(0);
    const int64_t items = call.count(0);
    const auto step = call.item<int64_t>(1);
    int64_t* const found = &call.item<int64_t>(2);
    // Another thread may have changed the mask since it was counted.
    const int64_t room = call.count(2) - 1;
    int64_t count = 0;
    // Each goes to the place after the true ones before it, where the next overwrites a false one.
    const auto take = [&](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) {
        found[std::min(count, room)] = item * step;
        count += mask[item] != 0 ? 1 : 0;
      }
    };
    int64_t next = 0;
    for (std::array<uint64_t, stretch / 8> words{}; next + stretch <= items; next += stretch) {
      std::memcpy(words.data(), mask + next, stretch);
      if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
      for (int64_t word = 0; word < std::ssize(words); ++word) {
        if (words[word] != 0) take(next + 8 * word, next + 8 * word + 8);
      }
    }
    take(next, items);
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
