#pragma once

#include <cstdint>

/// What this machine reaches on all its usable cores, as a mark to hold kernels against. Each figure is
/// measured once in a process, which takes some tens of milliseconds.
namespace jitscope {

/// For arrays of about that size in all, which are read or updated in order.
double reachable_bytes_per_second(double working_set_bytes);
/// Of additions and multiplications on items in registers. `is_fused` lets one instruction do both, as only a
/// matrix product may.
double reachable_operations_per_second(int64_t item_bytes, bool is_fused);

}  // namespace jitscope
