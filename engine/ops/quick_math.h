#pragma once

#include <optional>

#include "engine/graph/primitive.h"

namespace jitscope::ops {

/// A faster loop with the same bits as NumPy's loop for that float64 function, if that one calls glibc, which
/// a trial shows. The function is `sin`, `cos`, or `pow` to a small multiple of 1/2. (glibc's `exp` and `log`
/// are as fast as they would be.)
///
/// Since 2.28, glibc's sources bound the error of each at a little over half an ULP. The faster loop computes
/// a vector at a time, to about eight more bits than a float64 has. Unless that lies near the middle between
/// two floats, only one float is within the bound. The other items go to NumPy's loop, as do all that are not
/// usual.
///
/// Call it from one thread at a time.
std::optional<LibraryFunction> quicker_loop(const LibraryFunction& of_numpy);

}  // namespace jitscope::ops
