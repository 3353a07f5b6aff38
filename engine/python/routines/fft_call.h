#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "engine/graph/routine.h"

namespace jitscope::python {

/// One of `np.fft`'s transforms along one axis, in double precision.
struct Transform {
  /// What the results are divided by, of the number of points.
  enum class Divisor : uint8_t { none, root, points };

  /// The loops of its generalised ufunc, for an even and an odd number of points.
  LibraryFunction even;
  LibraryFunction odd;
  size_t axis = 0;
  Divisor divisor = Divisor::none;
};

/// The operands are the input, the number of points, and the output. It declines where NumPy would warn.
std::shared_ptr<const Routine> fft_call(std::string name, const Transform& transform);

/// Whether a complex transform gives a row the same bits alone as in a batch, where the loop takes several at
/// once.
bool transforms_rows_alike(const LibraryFunction& loop);

}  // namespace jitscope::python
