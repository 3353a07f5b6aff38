#pragma once

#include <cstdint>

namespace jitscope::cuda {

inline constexpr int most_threads_in_a_block = 256;

/// A power of two, for teams whose longest loop over lanes has so many steps.
int64_t team_size_for(int64_t teams, int64_t lane_steps, int64_t shared_bytes_per_team);

/// A team that is larger than a warp has its block to itself.
int64_t teams_in_a_block(int64_t teams, int64_t team_size, int64_t shared_bytes_per_team);

}  // namespace jitscope::cuda
