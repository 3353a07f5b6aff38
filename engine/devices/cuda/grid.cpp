#include "engine/devices/cuda/grid.h"

#include <algorithm>
#include <bit>

namespace jitscope::cuda {
namespace {

constexpr int64_t warp_threads = 32;
/// Of the 48 KiB that every GPU gives a block, some go to the sums of its warps.
constexpr int64_t most_shared_bytes = 40 << 10;

}  // namespace

int64_t team_size_for(int64_t teams, int64_t lane_steps, int64_t shared_bytes_per_team) {
  // Combining costs each lane as much as several steps.
  constexpr int64_t steps_of_a_lane = 4;
  // Any more would keep a multiprocessor from holding all the threads that it could.
  constexpr int64_t shared_bytes_of_a_lane = 128;
  constexpr int64_t enough_threads = 1 << 17;
  int64_t size = 1;
  const auto is_too_small = [&] {
    return lane_steps > size * steps_of_a_lane || teams < enough_threads / size ||
           shared_bytes_per_team > size * shared_bytes_of_a_lane;
  };
  while (size < std::min<int64_t>(lane_steps, most_threads_in_a_block) && is_too_small()) size *= 2;
  return size;
}

int64_t teams_in_a_block(int64_t teams, int64_t team_size, int64_t shared_bytes_per_team) {
  // Where threads are few, smaller blocks reach more multiprocessors.
  constexpr int64_t enough_blocks = 256;
  if (team_size > warp_threads) return 1;
  const auto warps = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(teams * team_size / warp_threads / enough_blocks)));
  const int64_t threads = std::clamp<int64_t>(warps * warp_threads, warp_threads, most_threads_in_a_block);
  return std::min(
      {teams, threads / team_size, most_shared_bytes / std::max<int64_t>(shared_bytes_per_team, 1)});
}

}  // namespace jitscope::cuda
