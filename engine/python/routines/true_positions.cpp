#include "engine/python/routines/true_positions.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>

namespace jitscope::python {
namespace {

constexpr int64_t stretch = 64;

/// A bit for each item of a stretch. Any byte but 0 is true.
[[gnu::always_inline]] inline uint64_t true_bits(const char* mask) {
  uint64_t bits = 0;
#ifdef __x86_64__
#pragma GCC unroll 4
  for (int first = 0; first < stretch; first += sizeof(__m128i)) {
    const __m128i items = _mm_loadu_si128(reinterpret_cast<const __m128i*>(mask + first));
    bits |= static_cast<uint64_t>(_mm_movemask_epi8(_mm_cmpeq_epi8(items, _mm_setzero_si128()))) << first;
  }
#else
  for (int item = 0; item < stretch; ++item) bits |= static_cast<uint64_t>(mask[item] == 0) << item;
#endif
  return ~bits;
}

struct Search {
  const char* mask;
  int64_t items;
  int64_t step;
  int64_t* found;
  int64_t room;
  int64_t next = 0;
  int64_t count = 0;
};

/// Writes that many positions at a time, whether or not a stretch has so many, since the processor cannot
/// foresee their number. It stops where those to spare would not fit.
template <int batch>
[[gnu::always_inline]] inline Search in_batches(Search at) {
  for (; at.next + stretch <= at.items && at.count < at.room; at.next += stretch) {
    uint64_t bits = true_bits(at.mask + at.next);
    if (batch == 1 && bits == 0) continue;
    const int64_t more = std::popcount(bits);
    if (at.count + more + batch > at.room + (batch == 1 ? 1 : 0)) break;
    int64_t* place = at.found + at.count;
    at.count += more;
    do {
#pragma GCC unroll 8
      for (int each = 0; each < batch; ++each, bits &= bits - 1) {
        *place++ = (at.next + std::countr_zero(bits)) * at.step;
      }
    } while (bits != 0);
  }
  return at;
}

#ifdef __x86_64__
[[gnu::target_clones("arch=x86-64-v3", "default")]]
#endif
Search through_stretches(Search at) {
  const double per_stretch = static_cast<double>(at.room) * stretch / static_cast<double>(at.items);
  if (per_stretch > 2) {
    at = in_batches<8>(at);
  } else if (per_stretch > 0.05) {
    at = in_batches<3>(at);
  }
  return in_batches<1>(at);
}

class TruePositions final : public Routine {
 public:
  TruePositions() : Routine("positions of a mask", Effect::none) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    // Another thread may have changed the mask since it was counted.
    Search at{call.data(0), call.count(0), call.item<int64_t>(1), &call.item<int64_t>(2), call.count(2)};
    if (at.room == 0) return true;
    for (at = through_stretches(at); at.next < at.items && at.count < at.room; ++at.next) {
      if (at.mask[at.next] != 0) at.found[at.count++] = at.next * at.step;
    }
    std::fill(at.found + at.count, at.found + at.room, 0);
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
