#pragma once

#include "engine/devices/cuda/api.h"

namespace jitscope::cuda {

/// Matrix products in cuBLAS, which starts at the first.
class Blas {
 public:
  explicit Blas(const Gpu& gpu) : gpu_(gpu) {}

  /// The GPU's context must be current. Throws Unsupported for strides that it cannot take.
  void multiply(const Statement& product, const TaskMemory& memory, Handle stream);

 private:
  void prepare(const TaskMemory& memory, Handle stream);

  const Gpu& gpu_;
  Handle handle_ = nullptr;
  Handle stream_ = nullptr;
};

}  // namespace jitscope::cuda
