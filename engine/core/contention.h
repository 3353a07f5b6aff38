#pragma once

#include <cstdint>

namespace jitscope {

/// Whether a thread had a core to itself, or shared it, as with BLAS threads or a pool of processes.
enum class Contention : uint8_t { unknown, none, shared_core };

}  // namespace jitscope
