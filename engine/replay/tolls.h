#pragma once

#include <cstdint>

/// What a recording adds to code that runs eagerly, as measured on x86-64.
namespace jitscope::replay {

inline constexpr int64_t toll_of_a_call_ns = 500;
inline constexpr int64_t toll_of_an_iteration_ns = 250;

}  // namespace jitscope::replay
