#include "engine/runtime/host/machine_reach.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <mutex>

#include "engine/core/clock.h"
#include "engine/core/hardware.h"
#include "engine/core/memory_pool.h"
#include "engine/core/vector_units.h"
#include "engine/runtime/host/thread_pool.h"

namespace jitscope {
namespace {

using Register [[gnu::vector_size(64)]] = float;
using Floats [[gnu::may_alias]] = Register;

constexpr int least_size_class = 12;
/// Beyond this, no cache helps.
constexpr int most_size_class = 29;
constexpr int64_t bytes_per_turn = 16 << 20;
constexpr int64_t steps_per_turn = 100'000;
/// Enough to fill the processor's pipelines, and few enough for its registers.
constexpr int chains = 6;

FOR_EACH_VECTOR_UNIT void update(Floats* items, int64_t count) {
  for (int64_t each = 0; each < count; ++each) items[each] += 1;
}

FOR_EACH_VECTOR_UNIT float add_up(const Floats* items, int64_t count) {
  std::array<Register, 4> sums{};
  for (int64_t each = 0; each + 4 <= count; each += 4) {
    for (int part = 0; part < 4; ++part) sums[part] += items[each + part];
  }
  return (sums[0] + sums[1] + sums[2] + sums[3])[0];
}

template <bool is_fused>
[[gnu::always_inline]] inline float compute(float seed) {
  std::array<Register, chains> sums{};
  std::array<Register, chains> products{};
  for (int each = 0; each < chains; ++each) {
    sums[each] += seed + static_cast<float>(each);
    products[each] -= sums[each];
  }
  for (int64_t step = 0; step < steps_per_turn; ++step) {
#pragma GCC unroll 8
    for (int each = 0; each < chains; ++each) {
      sums[each] = is_fused ? sums[each] * seed + seed : sums[each] + seed;
      products[each] = is_fused ? products[each] * seed + seed : products[each] * seed;
    }
  }
  for (int each = 1; each < chains; ++each) sums[0] += sums[each] + products[each];
  return (sums[0] + products[0])[0];
}

FOR_EACH_VECTOR_UNIT float compute_apart(float seed) { return compute<false>(seed); }
FOR_EACH_VECTOR_UNIT float compute_fused(float seed) { return compute<true>(seed); }

/// The most turns a second that all threads together have done.
double best_rate(const std::function<void(int64_t thread)>& turn) {
  constexpr int least_rounds = 3;
  constexpr int64_t enough_ns = 10'000'000;
  const int threads = usable_cores();
  int64_t least_ns = INT64_MAX;
  const int64_t first_ns = now_ns();
  for (int round = 0; round < least_rounds || now_ns() - first_ns < enough_ns; ++round) {
    const int64_t start_ns = now_ns();
    ThreadPool::shared().run(threads, threads, [&](int64_t thread, int /*worker*/) { turn(thread); });
    least_ns = std::min(least_ns, now_ns() - start_ns);
  }
  return threads / to_seconds(least_ns);
}

double measure_bytes(int size_class) {
  const int64_t count = std::max<int64_t>((int64_t{1} << size_class) / usable_cores() / sizeof(Floats), 4);
  const auto own_bytes = static_cast<int64_t>(count * sizeof(Floats));
  MemoryPool pool(0);
  auto* const all = static_cast<Floats*>(pool.allocate(own_bytes * usable_cores()));
  if (all == nullptr) return 0;
  std::fill_n(all, count * usable_cores(), Floats{});
  const int64_t passes = std::max<int64_t>(bytes_per_turn / own_bytes, 1);
  const double updates = best_rate([&](int64_t thread) {
    for (int64_t pass = 0; pass < passes; ++pass) update(all + thread * count, count);
  });
  const double reads = best_rate([&](int64_t thread) {
    for (int64_t pass = 0; pass < passes; ++pass) {
      all[thread * count][0] = add_up(all + thread * count, count) * 0;
    }
  });
  pool.release(all);
  return std::max(2 * updates, reads) * static_cast<double>(passes * own_bytes);
}

double measure_operations(bool is_fused) {
  static std::atomic<float> seed = 1;
  static std::atomic<float> result = 0;
  const double turns =
      best_rate([&](int64_t /*thread*/) { result = is_fused ? compute_fused(seed) : compute_apart(seed); });
  return turns * steps_per_turn * chains * (is_fused ? 4 : 2) * sizeof(Floats) / sizeof(float);
}

/// One at a time, since they would slow each other.
double remembered(int what, const std::function<double()>& measure) {
  static std::mutex mutex;
  static std::map<int, double> known;
  const std::scoped_lock lock(mutex);
  if (!known.contains(what)) known[what] = measure();
  return known[what];
}

}  // namespace

double reachable_bytes_per_second(double working_set_bytes) {
  const int size_class =
      std::clamp(std::ilogb(std::max(working_set_bytes, 1.0)), least_size_class, most_size_class);
  return remembered(size_class, [&] { return measure_bytes(size_class); });
}

double reachable_operations_per_second(int64_t item_bytes, bool is_fused) {
  const double of_floats = remembered(is_fused ? 1 : 0, [&] { return measure_operations(is_fused); });
  return of_floats * sizeof(float) / static_cast<double>(std::max<int64_t>(item_bytes, 1));
}

}  // namespace jitscope
